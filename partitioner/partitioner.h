#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/array.h"
#include "graphfeed/common/interrupt.h"
#include "graphfeed/partition_book/manifest.h"

namespace graphfeed {

struct FeatureInput {
  std::string name;
  Array rows;
  bool may_have_header = false;  // The first row came from a line that reads "0" or "0,1".
};

// The nodes of a type are, from the first that is given: `ids`; 0 to `count` - 1; 0 to one less
// than the rows of the features or the assignment; or the IDs that edges mention, in rising order.
// Features and the assignment have a row for each node, in that order.
struct NodeTypeInput {
  std::string name;
  std::optional<int64_t> count;
  std::optional<Array> ids;
  std::vector<FeatureInput> features;
  std::optional<Array> assignment;
};

// An edge's ID is its row.
struct RelationInput {
  RelationName name;
  Array sources;
  Array destinations;
  std::vector<FeatureInput> features;
};

// A node type that only relations mention need not be listed.
struct GraphInput {
  bool typed = false;
  std::vector<NodeTypeInput> node_types;
  std::vector<RelationInput> relations;
};

enum class PartitionMethod { kMetis, kRandom };

PartitionMethod parse_partition_method(const std::string& name);

struct PartitionOptions {
  int64_t parts = 1;
  // METIS unless the input has an assignment, with which a method is refused.
  std::optional<PartitionMethod> method;
  // Adds each edge's reverse: in the same relation if both ends have one type, else in "rev_NAME".
  bool undirected = false;
  // A node mask whose nodes METIS spreads evenly too.
  std::optional<std::string> train_mask;
  uint64_t seed = 0;
  // By feature name: "float16" or "bfloat16".
  std::map<std::string, std::string> store_as;
  // Stores node indexes in 64 bits even where 32 would do.
  bool wide_indexes = false;
};

struct PartitionSummary {
  Manifest manifest;
  uint64_t cut_edges = 0;
};

// Writes the folder whole or not at all. A partition folder already there is replaced in one step;
// anything else that is not an empty folder is refused.
PartitionSummary partition_graph(const std::string& folder, const GraphInput& input,
                                 const PartitionOptions& options,
                                 const InterruptCheck& check = never_interrupt);

}  // namespace graphfeed
