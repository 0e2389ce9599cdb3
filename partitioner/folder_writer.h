#pragma once

#include "graphfeed/partitioner/assignment.h"
#include "graphfeed/partitioner/staged_folder.h"

namespace graphfeed {

// Puts the nodes and edges in storage order and writes every file of the folder. It frees the
// graph's degrees as it goes.
PartitionSummary write_folder(RankedGraph& graph, Assignment assignment,
                              const PartitionOptions& options, StagedFolder& folder,
                              Workspace& workspace);

}  // namespace graphfeed
