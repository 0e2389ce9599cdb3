#pragma once

#include "graphfeed/inspector/batch_estimate.h"
#include "graphfeed/inspector/warnings.h"

namespace graphfeed {

// Everything that `graphfeed inspect` finds. It is rendered as text, as JSON or as an HTML page.
struct Report {
  const PartitionBook& book;
  TrainMask mask;
  Survey survey;
  std::vector<Warning> warnings;
  std::optional<BatchEstimate> batches;
};

}  // namespace graphfeed
