#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/inspector/feature_row.h"
#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// A node as its user knows it.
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

// A node's edges of one relation in one direction, as far as the held partitions have them.
struct Neighbors {
  uint32_t relation = 0;
  uint64_t count = 0;
  std::vector<Neighbor> first;
};

struct NodeDetails {
  NamedNode node;
  bool present = false;  // If not, its features and in-edges are unknown.
  std::vector<FeatureRow> features;
  std::vector<Neighbors> in;
  std::vector<Neighbors> out;
};

struct EdgeDetails {
  uint32_t relation = 0;
  UserId id = 0;
  std::optional<uint32_t> partition;  // Unknown if neither the edge nor its ID's run is held.
  bool present = false;               // If not, the rest is unknown.
  NamedNode source;
  NamedNode destination;
  std::vector<FeatureRow> features;
};

NamedNode name_node(const PartitionBook& book, uint32_t type, NodeIndex index);

// `id` is as the user wrote it: a string, if the type has them.
NodeDetails look_up_node(const PartitionBook& book, uint32_t type, const std::string& id,
                         uint64_t limit);
EdgeDetails look_up_edge(const PartitionBook& book, uint32_t relation, const std::string& id);

// Both refuse what names nothing.
UserId encode_string(const PartitionBook& book, uint32_t type, const std::string& string);
uint64_t parse_id_below(const std::string& text, uint64_t count, const std::string& noun);

}  // namespace graphfeed
