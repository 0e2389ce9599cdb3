#pragma once

#include "graphfeed/partitioner/stream/disk_graph.h"

namespace graphfeed {

// The method "stream", which partitions a graph whose edges stay on disk. Clusters become the nodes
// of a smaller graph, until METIS can take that one; its assignment is then projected back and
// refined at each level. The result depends on the graph and the random seed, and not on the memory
// bound.
LargeVector<Part> stream_assignment(const FlatGraph& graph, uint32_t parts, uint64_t seed,
                                    Workspace& workspace);
// The same for a graph whose nodes are already clusters.
LargeVector<Part> stream_assignment(const DiskGraph& graph, uint32_t parts, uint64_t seed,
                                    Workspace& workspace);

}  // namespace graphfeed
