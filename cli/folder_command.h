#pragma once

#include <CLI/CLI.hpp>
#include <string>

// What the commands that read a partition folder have in common.
namespace graphfeed {

CLI::App& add_folder_command(CLI::App& app, const char* name, const char* help, const char* example,
                             std::string& folder);

// On the standard output. Throws if it cannot.
void print_result(const std::string& text);

}  // namespace graphfeed
