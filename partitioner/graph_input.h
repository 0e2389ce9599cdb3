#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/rows.h"

// The partitioner's input: a graph from any source. Nothing in these structures has been validated.
namespace graphfeed {

struct FeatureInput {
  std::string name;
  Rows rows;
  // The ID that each row belongs to. Without IDs, rows are matched by position, as the rows of new
  // edges always are.
  std::optional<Rows> ids;
  std::vector<std::string> categories;  // As in FeatureSchema.
  bool may_have_header = false;         // The first row came from a line that reads "0" or "0,1".
  // Set if the rows are already quantised, to describe their codes.
  std::optional<FeatureSchema> quantized;
  std::optional<Rows> as_written;  // The float64 values, if numbers read from text became float32.
  std::optional<TimeUnit> time_unit;
  bool is_blank = false;  // Every value is missing, so the rows say nothing of the type.
};

// Becomes a bool feature that is set for the listed nodes or edges.
struct MaskInput {
  std::string name;
  Rows ids;
};

// Distinct strings. A string's ID is its position.
struct StringsInput {
  Rows offsets;  // uint64: where each starts, and then the total.
  Rows bytes;
  // The IDs, sorted by their strings' bytes. Absent if that is the order of ID.
  std::optional<Rows> order;
  bool is_appended = false;  // Whether only appends have put the strings out of order.
};

// One node type. The first of these that is given defines its nodes: `ids`; `count` IDs from
// `first_id`; one ID from `first_id` for each row of a feature or of the assignment; the IDs of a
// feature's rows; or the IDs that edges mention, in ascending order. Rows without IDs are matched
// to the nodes in that order.
struct NodeTypeInput {
  std::string name;
  std::optional<int64_t> count;
  std::optional<Rows> ids;
  std::vector<FeatureInput> features;
  std::optional<FeatureInput> assignment;
  std::vector<MaskInput> masks;
  int64_t first_id = 0;
  std::optional<StringsInput> strings;
  bool from_edges = false;  // Whether `ids` or `count` was only inferred from the edges.
};

class EdgeNumbering;

// An edge's ID is its row, unless there is a numbering.
struct RelationInput {
  RelationName name;
  Rows sources;
  Rows destinations;
  std::vector<FeatureInput> features;
  std::vector<MaskInput> masks;
  // Adds each edge's reverse: in this relation if both ends have one type, else in "rev_NAME".
  bool undirected = false;
  std::optional<RelationName> imported_reverse;  // As in RelationSchema.
  bool out_edges = false;
  std::shared_ptr<const EdgeNumbering> numbering;
};

// A node type that only relations mention need not be listed.
struct GraphInput {
  bool typed = false;
  std::vector<NodeTypeInput> node_types;
  std::vector<RelationInput> relations;
  // These three are for a graph that is read from a partition folder.
  std::string partitioning_id;
  std::string graph_id;
  History history;
};

}  // namespace graphfeed
