#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "graphfeed/partitioner/partitioner.h"

namespace graphfeed {

// The flags of the commands that write a partition folder.
struct WorkArguments {
  void add_to(CLI::App& command);
  // The workspace prints notes to standard output, and progress and warnings to standard error.
  Workspace make_workspace(const std::string& output_folder) const;
  StoredDTypes store_as() const;

  std::vector<std::string> stored_dtypes;
  std::optional<uint64_t> memory;
  std::optional<std::string> scratch;
};

// --type and --relation: the node type and the relation that the other flags refer to.
struct OwnerArguments {
  void add_to(CLI::App& command);

  std::string type;
  std::string relation;
};

// Splits at the first equals sign. If there is none, the error shows the expected `form`.
std::pair<std::string, std::string> split_setting(const std::string& setting,
                                                  const std::string& form);

}  // namespace graphfeed
