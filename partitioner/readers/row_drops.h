#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

// Leaves out the dangling and the repeated rows of the tables that ask for it, and counts them.
namespace graphfeed {

struct Drops {
  std::string table;  // Its label.
  bool dangling = false;
  bool repeated = false;
};

// In the order of the input's features and masks. Those that came from its own table have none.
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

// These go by the graph's node types and relations. `stored` is the graph that it is for, or null.
void drop_rows(GraphInput& graph, const std::vector<NodeDrops>& of_nodes,
               const std::vector<EdgeDrops>& of_edges, const PartitionBook* stored,
               Workspace& workspace);

}  // namespace graphfeed
