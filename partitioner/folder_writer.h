#pragma once

#include "graphfeed/partitioner/assignment.h"
#include "graphfeed/partitioner/folder_draft.h"

namespace graphfeed {

// The graph's manifest, without partition starts or contents.
Manifest draft_manifest(const RankedGraph& graph, const PartitionOptions& options);

// Puts the nodes of the draft's next type in storage order, and writes their IDs. Returns each
// node's index, by node rank. Frees `nodes.out_degree`.
LargeVector<NodeIndex> write_nodes(FolderDraft& draft, RankedNodes& nodes,
                                   LargeVector<Part> part_of);

// Puts the nodes and edges in storage order and writes every file of the folder. It frees the
// graph's degrees as it goes.
PartitionSummary write_folder(RankedGraph& graph, Assignment assignment,
                              const PartitionOptions& options, StagedFolder& folder,
                              Workspace& workspace);

}  // namespace graphfeed
