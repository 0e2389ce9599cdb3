#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/inspector/feature_row.h"
#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// A node with the ID by which the user knows it.
struct NamedNode {
  uint32_t type = 0;
  UserId id = 0;
  std::optional<std::string> string;
  uint32_t partition = 0;

  // The ID, or the string in quotes.
  std::string label() const;
};

struct Neighbor {
  NamedNode node;
  UserId edge_id = 0;
};

// A node's edges of one relation in one direction, within the partitions that are open.
struct Neighbors {
  uint32_t relation = 0;
  uint64_t count = 0;
  std::vector<Neighbor> first;
};

struct NodeDetails {
  NamedNode node;
  bool present = false;  // Whether its partition is open. If not, features and `in` are empty.
  std::vector<FeatureRow> features;
  std::vector<Neighbors> in;
  std::vector<Neighbors> out;
};

struct EdgeDetails {
  uint32_t relation = 0;
  UserId id = 0;
  // Unset if neither the edge nor the part of the edge-ID map that lists it is on this host.
  std::optional<uint32_t> partition;
  bool present = false;  // Whether that partition is open. If not, the fields below are unset.
  NamedNode source;
  NamedNode destination;
  std::vector<FeatureRow> features;
};

NamedNode name_node(const PartitionBook& book, uint32_t type, NodeIndex index);

// `id` is the text that the user typed: a string ID if the type has those, and otherwise a number.
NodeDetails look_up_node(const PartitionBook& book, uint32_t type, const std::string& id,
                         uint64_t limit);
EdgeDetails look_up_edge(const PartitionBook& book, uint32_t relation, const std::string& id);

// Both throw if the text is not a valid ID.
UserId encode_string(const PartitionBook& book, uint32_t type, const std::string& string);
uint64_t parse_id_below(const std::string& text, uint64_t count, const std::string& noun);

}  // namespace graphfeed
