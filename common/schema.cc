#include "graphfeed/common/schema.h"

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

template <typename Named>
std::string quoted_names(const std::vector<Named>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Named& item : items) names.push_back(quote(item.name));
  return join(names);
}

template <typename Named>
std::optional<uint32_t> position_of(const std::vector<Named>& items, const std::string& name) {
  for (uint32_t i = 0; i < items.size(); ++i) {
    if (items[i].name == name) return i;
  }
  return std::nullopt;
}

uint32_t find_feature(const std::vector<FeatureSchema>& features, const std::string& name,
                      const std::string& noun) {
  if (const auto found = position_of(features, name)) return *found;
  refuse("there is no {} feature {} (valid: {})", noun, quote(name), quoted_names(features));
}

}  // namespace

uint64_t FeatureSchema::row_bytes() const {
  uint64_t bytes = size_of(dtype);
  for (const int64_t extent : row_shape) bytes = saturating_multiply(bytes, extent);
  return bytes;
}

uint64_t row_bytes(const std::vector<FeatureSchema>& features,
                   const std::vector<uint32_t>& chosen) {
  uint64_t bytes = 0;
  for (const uint32_t position : chosen) bytes += features[position].row_bytes();
  return bytes;
}

uint64_t stored_row_bytes(const std::vector<FeatureSchema>& features,
                          const std::vector<uint32_t>& chosen) {
  uint64_t bytes = 0;
  for (const uint32_t position : chosen) bytes += features[position].stored_row_bytes();
  return bytes;
}

std::vector<int64_t> FeatureSchema::shape_for(uint64_t rows) const {
  std::vector<int64_t> shape(row_shape.size() + 1, static_cast<int64_t>(rows));
  for (size_t i = 0; i < row_shape.size(); ++i) shape[i + 1] = row_shape[i];
  return shape;
}

bool FeatureSchema::is_mask() const { return row_bytes() == 1; }

std::string RelationName::to_string() const {
  if (source.empty() && destination.empty()) return quote(name);
  return "(" + quote(source) + ", " + quote(name) + ", " + quote(destination) + ")";
}

std::vector<uint64_t> RelationSchema::id_blocks() const {
  std::vector<uint64_t> starts{0};
  starts.insert(starts.end(), append_starts.begin(), append_starts.end());
  starts.push_back(id_count());
  return starts;
}

uint64_t Schema::node_count() const {
  uint64_t count = 0;
  for (const NodeTypeSchema& type : node_types) count += type.count;
  return count;
}

uint64_t Schema::edge_count() const {
  uint64_t count = 0;
  for (const RelationSchema& relation : relations) count += relation.count;
  return count;
}

uint32_t Schema::find_node_type(const std::string& name) const {
  if (name.empty()) {
    if (node_types.size() == 1) return 0;
    refuse("the graph has several node types, so name one (valid: {})", quoted_names(node_types));
  }
  if (const auto found = position_of(node_types, name)) return *found;
  refuse("there is no node type {} (valid: {})", quote(name), quoted_names(node_types));
}

uint32_t Schema::find_relation(const RelationName& name) const {
  const bool bare = name.source.empty() && name.destination.empty();
  std::vector<uint32_t> matches;
  for (uint32_t i = 0; i < relations.size(); ++i) {
    // The name first, since relation_name copies three strings.
    const bool has_name = relations[i].name == name.name;
    if (bare ? has_name || name.name.empty() : has_name && relation_name(i) == name) {
      matches.push_back(i);
    }
  }
  if (matches.size() == 1) return matches.front();

  std::vector<std::string> candidates;
  candidates.reserve(relations.size());
  for (uint32_t i = 0; i < (matches.empty() ? relations.size() : matches.size()); ++i) {
    candidates.push_back(relation_name(matches.empty() ? i : matches[i]).to_string());
  }
  if (matches.empty()) {
    refuse("there is no relation {} (valid: {})", name.to_string(), join(candidates));
  }
  if (name.name.empty()) {
    refuse("the graph has several relations, so name one (valid: {})", join(candidates));
  }
  refuse("the relation name {} is ambiguous; write one of {}", name.to_string(), join(candidates));
}

uint32_t Schema::find_node_feature(uint32_t type, const std::string& name) const {
  return find_feature(node_types[type].features, name, node_noun(type));
}

uint32_t Schema::find_edge_feature(uint32_t relation, const std::string& name) const {
  return find_feature(relations[relation].features, name, edge_noun(relation));
}

const FeatureSchema& Schema::node_feature(const std::string& type, const std::string& name) const {
  const uint32_t owner = find_node_type(type);
  return node_types[owner].features[find_node_feature(owner, name)];
}

const FeatureSchema& Schema::edge_feature(const RelationName& relation,
                                          const std::string& name) const {
  const uint32_t owner = find_relation(relation);
  return relations[owner].features[find_edge_feature(owner, name)];
}

RelationName Schema::relation_name(uint32_t relation) const {
  const RelationSchema& schema = relations[relation];
  return {node_types[schema.source_type].name, schema.name,
          node_types[schema.destination_type].name};
}

bool Schema::are_named_as_reverses(uint32_t one, uint32_t other) const {
  // As PyG, DGL and GraphStorm name the reverses that they add.
  const auto is_named_after = [&](uint32_t reverse, uint32_t forward) {
    const std::string& name = relations[forward].name;
    const std::string& own = relations[reverse].name;
    return own == "rev_" + name || own == "rev-" + name || own == name + "-rev" ||
           own == name + "_rev";
  };
  return relations[one].mirrors(relations[other]) &&
         (is_named_after(one, other) || is_named_after(other, one));
}

std::optional<uint32_t> Schema::reverse_of(uint32_t relation) const {
  if (relations[relation].reverse) return relations[relation].reverse;
  if (relations[relation].imported_reverse) return relations[relation].imported_reverse;
  for (uint32_t other = 0; other < relations.size(); ++other) {
    if (are_named_as_reverses(relation, other)) return other;
  }
  return std::nullopt;
}

std::string Schema::node_noun(uint32_t type) const {
  return typed ? quote(node_types[type].name) + " node" : "node";
}

std::string Schema::edge_noun(uint32_t relation) const {
  return typed ? relation_name(relation).to_string() + " edge" : "edge";
}

}  // namespace graphfeed
