#pragma once

#include <string>
#include <vector>

#include "graphfeed/partitioner/partitioner.h"

// The summaries printed by the commands that write a partition folder.
namespace graphfeed {

// For example, `"feat" float32[100], "label" int64`.
std::string describe(const std::vector<FeatureSchema>& features);

// Prints how many nodes and edges an append added or removed.
void print_changes(const Manifest& before, const Manifest& after);

void print_summary(const PartitionSummary& summary);

}  // namespace graphfeed
