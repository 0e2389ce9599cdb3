#include "graphfeed/cli/folder_command.h"

#include <cstdio>

#include "graphfeed/common/error.h"

namespace graphfeed {

CLI::App& add_folder_command(CLI::App& app, const char* name, const char* help, const char* example,
                             std::string& folder) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.footer(std::string("Example:\n  ") + example);
  command.add_option("DIR", folder, "The partition folder")->required();
  return command;
}

void print_result(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail_errno("cannot print the result");
}

}  // namespace graphfeed
