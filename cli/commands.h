#pragma once

#include <CLI/CLI.hpp>

namespace graphfeed {

// Each adds one subcommand, which does its work when the command line has been parsed.
void add_partition_command(CLI::App& app);
void add_serve_command(CLI::App& app);
void add_verify_command(CLI::App& app);

}  // namespace graphfeed
