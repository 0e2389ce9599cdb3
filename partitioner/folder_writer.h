#pragma once

#include "graphfeed/partitioner/assignment.h"
#include "graphfeed/partitioner/staged_folder.h"

namespace graphfeed {

// Puts the nodes and edges in storage order and writes every file of the folder.
PartitionSummary write_folder(const RankedGraph& graph, const Assignment& assignment,
                              const PartitionOptions& options, StagedFolder& folder,
                              const InterruptCheck& check);

}  // namespace graphfeed
