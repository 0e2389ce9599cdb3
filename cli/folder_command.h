#pragma once

#include <CLI/CLI.hpp>
#include <string>

// Helpers for the commands that read a partition folder.
namespace graphfeed {

CLI::App& add_folder_command(CLI::App& app, const char* name, const char* help, const char* example,
                             std::string& folder);

// Prints to standard output, and throws if that fails.
void print_result(const std::string& text);

}  // namespace graphfeed
