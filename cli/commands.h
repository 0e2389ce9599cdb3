#pragma once

#include <CLI/CLI.hpp>

namespace graphfeed {

// Each adds one subcommand, which does its work when the command line has been parsed.
void add_add_feature_command(CLI::App& app);
void add_append_command(CLI::App& app);
void add_check_gpu_command(CLI::App& app);
void add_demo_command(CLI::App& app);
void add_host_command(CLI::App& app);
void add_ids_command(CLI::App& app);
void add_inspect_command(CLI::App& app);
void add_import_dgl_command(CLI::App& app);
void add_launch_command(CLI::App& app);
void add_partition_command(CLI::App& app);
void add_prune_command(CLI::App& app);
void add_serve_command(CLI::App& app);
void add_status_command(CLI::App& app);
void add_sync_command(CLI::App& app);
void add_verify_command(CLI::App& app);
void add_versions_command(CLI::App& app);

// Rewrites `--extra-envs A=1 B=2` as `--extra-envs A=1 --extra-envs B=2`, so that the parser does
// not take the trainer's command for part of the list.
std::vector<std::string> with_one_setting_per_flag(const std::vector<std::string>& words);

}  // namespace graphfeed
