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
                  "Store every feature of this name as float16, bfloat16, float32, 8bit or 4bit. "
                  "Repeat the flag for other names; of two for one name, the first counts.")
      ->type_name("NAME=DTYPE")
      ->allow_extra_args(false);
  command
      .add_option("--memory", memory,
                  "The most memory that the command may use, such as 4G, and at least 128M. By "
                  "default, three quarters of the machine's or control group's memory.")
      ->transform(CLI::AsSizeValue(false));
  command
      .add_option("--scratch", scratch,
                  "The folder for temporary files. By default, they are beside the output.")
      ->type_name("DIR");
}

void OwnerArguments::add_to(CLI::App& command) {
  command.add_option("--type", type,
                     "The node type that the other flags refer to. Needed if there are several.");
  command.add_option("--relation", relation,
                     "The relation that the other flags refer to, as NAME or "
                     "SOURCE:NAME:DESTINATION. Needed if there are several.");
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
