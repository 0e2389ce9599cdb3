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

// Implements `graphfeed inspect`. Returns the text to print, and writes the HTML page if asked.
std::string inspect(const InspectOptions& options);

}  // namespace graphfeed
