#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/dtype.h"
#include "graphfeed/common/quantization.h"
#include "graphfeed/common/time_unit.h"

namespace graphfeed {

// The names that an untyped graph's only node type and relation have.
inline constexpr const char* kUntypedNode = "node";
inline constexpr const char* kUntypedRelation = "edge";

struct FeatureSchema {
  std::string name;
  DType dtype = DType::kFloat32;
  std::vector<int64_t> row_shape;  // Empty for one number a row.
  // For a feature that was given as text, the text that each value stands for. The value -1 means
  // that the text was missing.
  std::vector<std::string> categories;
  // Set if it is stored in 8 or 4 bits a number. It is delivered as float32.
  std::optional<Quantization> quantization;
  std::optional<TimeUnit> time_unit;  // Set if it was given as times.

  uint64_t row_bytes() const;  // As delivered.
  uint64_t stored_row_bytes() const {
    return quantization ? quantization->row_bytes() : row_bytes();
  }
  std::vector<int64_t> shape_for(uint64_t rows) const;
  // Whether the feature can pick out nodes: one bool or byte a row.
  bool is_mask() const;
};

// The total over the features at the `chosen` positions.
uint64_t row_bytes(const std::vector<FeatureSchema>& features, const std::vector<uint32_t>& chosen);
uint64_t stored_row_bytes(const std::vector<FeatureSchema>& features,
                          const std::vector<uint32_t>& chosen);

struct NodeTypeSchema {
  std::string name;
  uint64_t count = 0;
  std::vector<FeatureSchema> features;
  // Whether the nodes were given as strings. Their IDs then count from 0, in the strings' byte
  // order unless `unsorted_strings` is set.
  bool string_ids = false;
  // Whether the IDs are not in the strings' byte order, as after an append or with `own_ids`.
  bool unsorted_strings = false;
  // Whether the nodes came with integer IDs as well as strings. Input files then use the integers.
  bool own_ids = false;
  // Whether the nodes were derived from the edges, so that an appended edge may add nodes.
  bool from_edges = false;
};

struct RelationSchema {
  std::string name;
  uint32_t source_type = 0;  // Positions in Schema::node_types.
  uint32_t destination_type = 0;
  uint64_t count = 0;
  std::vector<FeatureSchema> features;
  // Set where partitioning added reverse edges: the relation that holds them, possibly this one.
  std::optional<uint32_t> reverse;
  // Set if an import found another relation that holds these edges reversed, under other IDs.
  std::optional<uint32_t> imported_reverse;
  bool out_edges = false;  // Whether each edge is stored with its source too.
  uint64_t removed = 0;    // How many edges were removed. Their IDs are never reused.
  // The first ID of each append that added edges. Clients are not told these.
  std::vector<uint64_t> append_starts;

  uint64_t id_count() const { return count + removed; }
  // The first ID of the original edges, then the first ID of each append, then id_count().
  std::vector<uint64_t> id_blocks() const;

  bool mirrors(const RelationSchema& other) const {
    return source_type == other.destination_type && destination_type == other.source_type;
  }
};

// A relation as a user names it. The node types may be left out if the name is unique, and the name
// too if the graph has one relation.
struct RelationName {
  RelationName() = default;
  RelationName(const char* name) : name(name) {}             // NOLINT(*-explicit-constructor)
  RelationName(std::string name) : name(std::move(name)) {}  // NOLINT(*-explicit-constructor)
  RelationName(std::string source, std::string name, std::string destination)
      : source(std::move(source)), name(std::move(name)), destination(std::move(destination)) {}

  auto operator<=>(const RelationName&) const = default;
  std::string to_string() const;

  std::string source;
  std::string name;
  std::string destination;
};

// A graph's node types, relations and features. A failed look-up throws an error that lists the
// valid names.
struct Schema {
  bool typed = false;
  std::vector<NodeTypeSchema> node_types;
  std::vector<RelationSchema> relations;

  // An empty name stands for the only node type.
  uint32_t find_node_type(const std::string& name) const;
  uint32_t find_relation(const RelationName& name) const;
  uint32_t find_node_feature(uint32_t type, const std::string& name) const;
  uint32_t find_edge_feature(uint32_t relation, const std::string& name) const;
  const FeatureSchema& node_feature(const std::string& type, const std::string& name) const;
  const FeatureSchema& edge_feature(const RelationName& relation, const std::string& name) const;

  RelationName relation_name(uint32_t relation) const;
  // Totals over all node types and all relations.
  uint64_t node_count() const;
  uint64_t edge_count() const;

  bool are_named_as_reverses(uint32_t one, uint32_t other) const;
  // The reverse that partitioning added, or else that an import found, or else the first relation
  // that is named like a reverse of this one.
  std::optional<uint32_t> reverse_of(uint32_t relation) const;

  // For messages: `node` or `"paper" node`; `edge` or `("a", "cites", "b") edge`.
  std::string node_noun(uint32_t type) const;
  std::string edge_noun(uint32_t relation) const;
};

}  // namespace graphfeed
