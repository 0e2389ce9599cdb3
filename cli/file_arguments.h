#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <vector>

#include "graphfeed/partitioner/readers/graph_files.h"

namespace graphfeed {

// The flags that give features and splits, and those that say how any file is to be read.
class FileArguments {
 public:
  void add_to(CLI::App& command);

  void add_features_to(NodeFiles& nodes, EdgeFiles& edges) const;
  bool has_features() const {
    return std::ranges::any_of(named_, [](const auto& flag) { return !flag.second.empty(); });
  }
  // A flag that names no file applies to the edges, or to every file if there are no edges.
  void set_options(GraphFiles& graph) const;

 private:
  std::vector<NamedFiles> named(const std::string& flag) const;

  std::map<std::string, std::vector<std::string>> named_;    // By flag.
  std::map<std::string, std::vector<std::string>> options_;  // By the name in ReadingOptions.
};

}  // namespace graphfeed
