#pragma once

#include <string>
#include <vector>

#include "graphfeed/partitioner/ranked_graph.h"

// Checks users' features against their nodes or edges, and turns masks into features.
namespace graphfeed {

void check_name(const std::string& name, const std::string& what);

// Both append to `schemas`, and reject a name that is already there.
std::vector<NodeRows> take_node_features(const NodeTypeInput& input, const NodeRanks& nodes,
                                         const std::string& noun,
                                         std::vector<FeatureSchema>& schemas, Workspace& workspace);
std::vector<Rows> take_edge_features(const RelationInput& input, uint64_t count,
                                     const std::string& noun, std::vector<FeatureSchema>& schemas,
                                     Workspace& workspace);

}  // namespace graphfeed
