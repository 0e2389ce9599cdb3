#pragma once

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

// Features with the same name must mean the same in every node type and relation.
namespace graphfeed {

// Gives categorical features with the same name one list of categories, in byte order.
void share_categories(GraphInput& graph);
// Does that for an append: the stored list keeps its order, and new categories come after it.
// `are_new` is whether the features are not yet stored under their own types and relations.
void share_categories(const std::vector<GraphInput*>& added, const Schema& stored, bool are_new);

// Finds features of one name that hold times in one type and plain numbers in another, which
// sampling would compare unconverted. Throws if their magnitudes differ, and otherwise warns.
void check_time_scales(GraphInput& graph, const Workspace& workspace);

}  // namespace graphfeed
