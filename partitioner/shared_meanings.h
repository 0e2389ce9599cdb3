#pragma once

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

// Features of one name mean the same in every node type and relation.
namespace graphfeed {

// Gives those with categories one list, in byte order.
void share_categories(GraphInput& graph);
// The same for what is added to a stored graph: its list stays, and new texts come after it.
// `are_new` is whether the features are not yet stored under their own types and relations.
void share_categories(const std::vector<GraphInput*>& added, const Schema& stored, bool are_new);

// Plain numbers beside times of the same name would be compared with those as they are. Refuses
// them if they are of another magnitude, and otherwise warns.
void check_time_scales(GraphInput& graph, const Workspace& workspace);

}  // namespace graphfeed
