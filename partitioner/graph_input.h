#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/rows.h"

// A graph as the partitioner takes it, from any source. Nothing here has been checked.
namespace graphfeed {

struct FeatureInput {
  std::string name;
  Rows rows;
  // The ID that each row belongs to. Without it, rows go by position, as new edges' always do.
  std::optional<Rows> ids;
  std::vector<std::string> categories;  // As in FeatureSchema.
  bool may_have_header = false;         // The first row came from a line that reads "0" or "0,1".
  std::optional<FeatureSchema> quantized;  // Set if the rows are already codes, of this feature.
  std::optional<Rows> as_written;          // For numbers from text that became float32: as float64.
  std::optional<TimeUnit> time_unit;
  bool is_blank = false;  // Every value is missing, so the rows say nothing of the type.
};

// Becomes a bool feature that is set for the listed nodes or edges.
struct MaskInput {
  std::string name;
  Rows ids;
};

// Distinct strings. The ID of one is its position.
struct StringsInput {
  Rows offsets;  // uint64: where each starts, and then the total.
  Rows bytes;
  std::optional<Rows> order;  // The IDs by their strings' byte order, unless they are in it.
  bool is_appended = false;   // Whether that is the only reason that they are not.
};

// The nodes of a type are, from the first that is given: `ids`; `count` from `first_id` on; as many
// from there as a feature or the assignment has rows; the IDs of a feature's rows; or the IDs that
// edges mention, in rising order. Rows that go by position follow that order.
struct NodeTypeInput {
  std::string name;
  std::optional<int64_t> count;
  std::optional<Rows> ids;
  std::vector<FeatureInput> features;
  std::optional<FeatureInput> assignment;
  std::vector<MaskInput> masks;
  int64_t first_id = 0;
  std::optional<StringsInput> strings;
  bool from_edges = false;  // Whether `ids` or `count` are only what the edges mention.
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
