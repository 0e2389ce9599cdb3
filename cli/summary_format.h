#pragma once

#include <string>
#include <vector>

#include "graphfeed/partitioner/partitioner.h"

// What the commands that write a partition folder say of the result.
namespace graphfeed {

// `"feat" float32[100], "label" int64`.
std::string describe(const std::vector<FeatureSchema>& features);

void print_summary(const PartitionSummary& summary);

}  // namespace graphfeed
