#pragma once

#include "graphfeed/partitioner/flat_graph.h"

namespace graphfeed {

// With fewer nodes per partition than this, METIS has nothing to cut and prints complaints.
inline constexpr uint64_t kFewestNodesForMetis = 4;

// Undirected, with no loops or parallel edges, and each edge listed from both ends.
struct MetisGraph {
  std::vector<int32_t> offsets;
  std::vector<int32_t> neighbors;
  std::vector<int32_t> weights;  // Of the edges. Empty if all are 1.
};

// Minimises the cut while balancing each quantity of the loads. Blocks while METIS runs in a child
// process, which an interruption kills. Throws if METIS fails or runs out of memory.
LargeVector<Part> run_metis(MetisGraph graph, std::span<const Load> loads, uint32_t parts,
                            uint64_t seed, Workspace& workspace);

// Estimates METIS's peak memory. `links` counts each edge twice, once from each end.
uint64_t metis_memory(uint64_t nodes, uint64_t links);

// Why the graph is too large for METIS, if it is.
std::optional<std::string> metis_obstacle(const FlatGraph& graph, uint64_t memory);

LargeVector<Part> metis_assignment(const FlatGraph& graph, uint32_t parts, uint64_t seed,
                                   Workspace& workspace);

}  // namespace graphfeed
