#pragma once

#include <optional>
#include <string>

#include "graphfeed/inspector/batch_estimate.h"

namespace graphfeed {

struct InspectOptions {
  std::string folder;
  bool json = false;
  std::optional<std::string> html;  // A path to write to.
  std::optional<std::string> train_mask;
  BatchOptions batch;  // Without fanouts, there is no estimate.
  std::optional<std::string> node;
  std::optional<std::string> edge;
  std::string type;
  std::string relation;
  uint64_t limit = 20;
};

// Returns what to print, and writes the page if one is asked for.
std::string inspect(const InspectOptions& options);

}  // namespace graphfeed
