#pragma once

#include "graphfeed/partitioner/array_file.h"
#include "graphfeed/partitioner/ranked_graph.h"

namespace graphfeed {

// Sorts a relation's edges by destination index, then by the source's ID, then by edge ID, and
// writes their files. Within a destination that order does not depend on the partitioning, and so
// neither do the draws. The indexes of the end types are by rank. Returns the edges cut.
uint64_t write_edges(FolderDraft& draft, uint32_t relation, const RankedEdges& edges,
                     std::span<const NodeIndex> source_index,
                     std::span<const NodeIndex> destination_index);

}  // namespace graphfeed
