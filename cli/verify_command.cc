#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/inspector/folder_access.h"

namespace graphfeed {

void add_verify_command(CLI::App& app) {
  const auto folder = std::make_shared<std::string>();
  const auto parts = std::make_shared<std::vector<uint32_t>>();
  CLI::App& command =
      add_folder_command(app, "verify", "Check every array's size, checksum, ranges and order",
                         "graphfeed verify parts --part 0 --part 1", *folder);
  auto* some = command
                   .add_option("--part", *parts,
                               "Check this partition and the top-level files. Repeat the flag for "
                               "several. By default, all partitions are checked.")
                   ->type_name("K")
                   ->allow_extra_args(false);
  auto* none = command.add_flag("--no-parts", "Check only the top-level files.")->excludes(some);
  command.callback([=] {
    const bool chosen = some->count() + none->count() > 0;
    print_result(verify_partitions(*folder, chosen ? std::optional(*parts) : std::nullopt));
  });
}

}  // namespace graphfeed
