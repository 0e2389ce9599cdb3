#include "graphfeed/cli/work_arguments.h"

#include "graphfeed/cli/progress.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/os/allocator.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

std::pair<std::string, std::string> split_setting(const std::string& setting,
                                                  const std::string& form) {
  const size_t equals = setting.find('=');
  if (equals == setting.npos) refuse("write {}, not {}", form, quote(setting));
  return {setting.substr(0, equals), setting.substr(equals + 1)};
}

void WorkArguments::add_to(CLI::App& command) {
  command
      .add_option("--store-as", stored_dtypes,
                  "Round a feature to float16, bfloat16, float32, 8bit or 4bit; once for each")
      ->type_name("NAME=DTYPE")
      ->allow_extra_args(false);
  command.add_option("--memory", memory, "The most that the command may use, such as 4G")
      ->transform(CLI::AsSizeValue(false));
  command.add_option("--scratch", scratch, "For temporary files; beside the output by default")
      ->type_name("DIR");
}

void OwnerArguments::add_to(CLI::App& command) {
  command.add_option("--type", type, "The node type, if there are several");
  command.add_option("--relation", relation,
                     "NAME or SOURCE:NAME:DESTINATION, if there are several");
}

Workspace WorkArguments::make_workspace(const std::string& output_folder) const {
  keep_freed_memory(16 * kMiB);
  return Workspace(output_folder,
                   {memory, scratch, never_interrupt, show_progress, print_line, print_warning});
}

StoredDTypes WorkArguments::store_as() const {
  StoredDTypes dtypes;
  for (const std::string& setting : stored_dtypes) {
    const auto [name, dtype] = split_setting(setting, "--store-as as NAME=DTYPE");
    if (const std::string& first = dtypes.try_emplace(name, dtype).first->second; first != dtype)
      print_line(std::format("--store-as gives {} both {} and {}; the first is used", quote(name),
                             quote(first), quote(dtype)));
  }
  return dtypes;
}

}  // namespace graphfeed
