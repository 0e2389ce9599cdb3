#pragma once

#include <string>
#include <vector>

#include "graphfeed/partitioner/partitioner.h"

// What the commands that write a partition folder say of the result.
namespace graphfeed {

// `"feat" float32[100], "label" int64`.
std::string describe(const std::vector<FeatureSchema>& features);

// What an append has done to the nodes and edges.
void print_changes(const Manifest& before, const Manifest& after);

void print_summary(const PartitionSummary& summary);

}  // namespace graphfeed
