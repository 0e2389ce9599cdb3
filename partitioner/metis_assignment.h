#pragma once

#include "graphfeed/partitioner/flat_graph.h"

namespace graphfeed {

// With fewer nodes a part than this, METIS has nothing to cut and prints complaints.
inline constexpr uint64_t kFewestNodesForMetis = 4;

// Undirected, with no loops or parallel edges, and each edge listed from both ends.
struct MetisGraph {
  std::vector<int32_t> offsets;
  std::vector<int32_t> neighbors;
  std::vector<int32_t> weights;  // Of the edges. Empty if all are 1.
};

// Cuts few edges while balancing each part of the loads. METIS runs in a process of its own, which
// an interruption ends.
LargeVector<Part> run_metis(MetisGraph graph, std::span<const Load> loads, uint32_t parts,
                            uint64_t seed, Workspace& workspace);

// About the most that METIS takes. `links` counts each edge from both ends.
uint64_t metis_memory(uint64_t nodes, uint64_t links);

// Why the graph is too large for METIS, if it is.
std::optional<std::string> metis_obstacle(const FlatGraph& graph, uint64_t memory);

LargeVector<Part> metis_assignment(const FlatGraph& graph, uint32_t parts, uint64_t seed,
                                   Workspace& workspace);

}  // namespace graphfeed
