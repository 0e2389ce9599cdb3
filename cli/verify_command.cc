#include <cstdio>

#include "graphfeed/cli/commands.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {

void add_verify_command(CLI::App& app) {
  const auto folder = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("verify", "Check every array's size and checksum");
  command.footer("Example:\n  graphfeed verify parts");
  command.add_option("DIR", *folder, "A partition folder")->required();
  command.callback([folder] {
    const PartitionBook book(*folder);
    verify_checksums(book);
    std::printf("all %zu arrays are intact\n", book.files().size());
  });
}

}  // namespace graphfeed
