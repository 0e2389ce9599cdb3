#include <nlohmann/json.hpp>

#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/cli/progress.h"
#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/append/prune.h"

namespace graphfeed {
namespace {

std::string time_of(const VersionInfo& info) { return std::format("{:%FT%TZ}", info.written); }

std::string versions_as_json(const std::vector<VersionInfo>& versions) {
  auto list = nlohmann::ordered_json::array();
  for (const VersionInfo& info : versions) {
    list.push_back({{"version", info.version},
                    {"graph_id", info.graph_id},
                    {"nodes", info.nodes},
                    {"edges", info.edges},
                    {"written", time_of(info)},
                    {"bytes", info.bytes},
                    {"own_bytes", info.own_bytes},
                    {"in_use", info.in_use}});
  }
  return list.dump(2) + "\n";
}

std::string versions_as_text(const std::vector<VersionInfo>& versions) {
  const auto line = [](const auto&... cells) {
    return std::vformat("{:>7}  {:<20}  {:>13}  {:>15}  {:>10}  {:>10}  {}\n",
                        std::make_format_args(cells...));
  };
  std::string text = line("VERSION", "WRITTEN", "NODES", "EDGES", "SIZE", "OWN", "IN USE");
  for (const VersionInfo& info : versions) {
    text += line(info.version, time_of(info), info.nodes, info.edges, format_bytes(info.bytes),
                 format_bytes(info.own_bytes), std::string(info.in_use ? "yes" : "no"));
  }
  return text;
}

}  // namespace

void add_versions_command(CLI::App& app) {
  const auto folder = std::make_shared<std::string>();
  CLI::App& command = add_folder_command(app, "versions", "List a partition folder's versions",
                                         "graphfeed versions parts", *folder);
  auto* json = command.add_flag("--json", "Print JSON instead of text.");
  command.callback([=] {
    print_result(
        (json->count() > 0 ? versions_as_json : versions_as_text)(describe_versions(*folder)));
  });
}

void add_prune_command(CLI::App& app) {
  const auto folder = std::make_shared<std::string>();
  const auto keep = std::make_shared<int64_t>();
  CLI::App& command = add_folder_command(
      app, "prune", "Remove a partition folder's old versions, unless they are in use",
      "graphfeed prune parts --keep 3", *folder);
  command.add_option("--keep", *keep, "How many of the newest versions to keep, at least 1.")
      ->required();
  command.callback([=] {
    Workspace workspace = WorkArguments().make_workspace(*folder);
    const Pruning pruning = prune_versions(*folder, *keep, workspace);
    print_line(std::format("removed versions: {}; freed {}", join_numbers(pruning.removed),
                           format_bytes(pruning.freed_bytes)));
    if (!pruning.in_use.empty())
      print_line("kept, as they are in use: " + join_numbers(pruning.in_use));
  });
}

}  // namespace graphfeed
