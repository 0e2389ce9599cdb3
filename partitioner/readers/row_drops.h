#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

// Drops rows from the input tables that ask for it, and reports how many. A dangling row has an ID
// that is missing or is not a node's. A repeated row duplicates an earlier one.
namespace graphfeed {

struct Drops {
  std::string table;  // The table's label, for messages.
  bool dangling = false;
  bool repeated = false;
};

// In the order of the input's features and masks. Features from the node table drop nothing
// themselves.
struct NodeDrops {
  Drops table;
  std::vector<Drops> features;
  std::vector<Drops> masks;
  Drops assignment;
};

struct EdgeDrops {
  Drops table;
  std::vector<Drops> masks;
};

// `of_nodes` and `of_edges` follow the order of the graph's node types and relations. `stored` is
// the graph being appended to, or null.
void drop_rows(GraphInput& graph, const std::vector<NodeDrops>& of_nodes,
               const std::vector<EdgeDrops>& of_edges, const PartitionBook* stored,
               Workspace& workspace);

}  // namespace graphfeed
