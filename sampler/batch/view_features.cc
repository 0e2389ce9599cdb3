#include "graphfeed/sampler/batch/view_features.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/feature_search.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

void require_number(const FeatureSchema& feature, const std::string& noun) {
  const uint64_t numbers = feature.row_bytes() / size_of(feature.dtype);
  if (numbers != 1)
    refuse("the {} feature {} has {} numbers a row, and must have one", noun, quote(feature.name),
           numbers);
  if (!feature.categories.empty()) {
    refuse(
        "the {} feature {} holds categories such as {}, and not amounts or times; if they "
        "are dates, partition with --time-format or time_format=",
        noun, quote(feature.name), quote(feature.categories.front()));
  }
  // Rounding would turn small weights into 0, and could move an edge into a seed's past.
  if (feature.quantization) {
    refuse(
        "the {} feature {} is stored in {} bits, which is too coarse to sample by; store it "
        "without store_as, or add an exact copy with `graphfeed add-feature`",
        noun, quote(feature.name), feature.quantization->bits);
  }
}

void require_time(const FeatureSchema& feature, const std::string& noun) {
  require_number(feature, noun);
  const DType dtype = is_integer(feature.dtype) ? DType::kInt64 : feature.dtype;
  if (feature.dtype == DType::kUInt64 || size_of(dtype) < sizeof(float)) {
    refuse("the {} feature {} is {}; store times as int64 or float64", noun, quote(feature.name),
           name_of(feature.dtype));
  }
}

template <typename Owner>
bool any_has(const std::vector<Owner>& owners, const std::string& name) {
  return std::ranges::any_of(owners, [&](const Owner& owner) {
    return std::ranges::count(owner.features, name, &FeatureSchema::name) > 0;
  });
}

std::vector<FoundFeature> find_named(const Schema& schema, const std::string& name,
                                     bool& of_nodes) {
  of_nodes = any_has(schema.node_types, name);
  if (of_nodes == any_has(schema.relations, name)) {
    refuse("{} a feature {}, but exactly one of the two must have it",
           of_nodes ? "both nodes and edges have" : "neither nodes nor edges have", quote(name));
  }
  return of_nodes ? find_node_features(schema, "", name) : find_edge_features(schema, {}, name);
}

std::vector<FoundFeature> find_listed(const Schema& schema, const v1::EdgeViewSpec& spec,
                                      bool& of_nodes) {
  of_nodes = !spec.time_columns(0).of_edges();
  std::vector<FoundFeature> features;
  for (const auto& column : spec.time_columns()) {
    if (column.of_edges() == of_nodes)
      refuse("give features of node types or of relations, not both");
    if (column.owner() >= (of_nodes ? schema.node_types.size() : schema.relations.size()))
      refuse("there is no node type or relation number {}", column.owner());
    features.push_back(
        {column.owner(), of_nodes ? schema.find_node_feature(column.owner(), column.name())
                                  : schema.find_edge_feature(column.owner(), column.name())});
  }
  return features;
}

void find_times(const Schema& schema, const v1::EdgeViewSpec& spec, ViewFeatures& found) {
  bool of_nodes = false;
  std::vector<const FeatureSchema*> features;
  for (const auto& [owner, feature] : spec.time_columns().empty()
                                          ? find_named(schema, spec.time(), of_nodes)
                                          : find_listed(schema, spec, of_nodes)) {
    features.push_back(&(of_nodes ? schema.node_types[owner].features
                                  : schema.relations[owner].features)[feature]);
    require_time(*features.back(), of_nodes ? schema.node_noun(owner) : schema.edge_noun(owner));
    (of_nodes ? found.node_times[owner] : found.relations[owner].time) = feature;
  }
  found.time_scale.emplace(features);
}

}  // namespace

ViewFeatures find_view_features(const Schema& schema, const v1::EdgeViewSpec& spec) {
  ViewFeatures found{std::vector<ViewFeatures::Relation>(schema.relations.size()),
                     std::vector<std::optional<uint32_t>>(schema.node_types.size())};
  const auto find = [&](const std::string& name, auto field, auto require) {
    if (name.empty()) return;
    for (const auto& [relation, feature] : find_edge_features(schema, {}, name)) {
      require(schema.relations[relation].features[feature], schema.edge_noun(relation));
      found.relations[relation].*field = feature;
    }
  };
  within("edge_mask", [&] { find(spec.edge_mask(), &ViewFeatures::Relation::mask, require_mask); });
  within("weight", [&] { find(spec.weight(), &ViewFeatures::Relation::weight, require_number); });
  if (!spec.time().empty()) within("time", [&] { find_times(schema, spec, found); });
  for (const auto& pair : spec.followers()) {
    if (std::max(pair.reverse(), pair.forward()) >= schema.relations.size() ||
        !schema.relations[pair.reverse()].mirrors(schema.relations[pair.forward()]))
      refuse("relation number {} is not a reverse of number {}", pair.reverse(), pair.forward());
    found.relations[pair.reverse()].follows = pair.forward();
  }
  return found;
}

}  // namespace graphfeed
