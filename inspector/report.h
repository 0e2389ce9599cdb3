#pragma once

#include "graphfeed/inspector/batch_estimate.h"
#include "graphfeed/inspector/warnings.h"

namespace graphfeed {

// All that is known of a folder. The text, the JSON and the page are three views of it.
struct Report {
  const PartitionBook& book;
  TrainMask mask;
  Survey survey;
  std::vector<Warning> warnings;
  std::optional<BatchEstimate> batches;
};

}  // namespace graphfeed
