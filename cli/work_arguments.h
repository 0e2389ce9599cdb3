#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "graphfeed/partitioner/partitioner.h"

namespace graphfeed {

// The flags of the commands that write a partition folder.
struct WorkArguments {
  void add_to(CLI::App& command);
  // Its notes go to the standard output, and its progress to the standard error.
  Workspace make_workspace(const std::string& output_folder) const;
  StoredDTypes store_as() const;

  std::vector<std::string> stored_dtypes;
  std::optional<uint64_t> memory;
  std::optional<std::string> scratch;
};

// Which node type and relation of a folder the other flags are about.
struct OwnerArguments {
  void add_to(CLI::App& command);

  std::string type;
  std::string relation;
};

// At its first equals sign. `form` is for the error.
std::pair<std::string, std::string> split_setting(const std::string& setting,
                                                  const std::string& form);

}  // namespace graphfeed
