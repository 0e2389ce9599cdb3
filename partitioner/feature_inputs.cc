#include "graphfeed/partitioner/feature_inputs.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

void add_schema(const FeatureInput& input, const std::string& noun,
                std::vector<FeatureSchema>& schemas) {
  check_name(input.name, "a " + noun + " feature");
  if (std::ranges::count(schemas, input.name, &FeatureSchema::name) > 0)
    refuse("{} feature {} is given twice", noun, quote(input.name));
  schemas.push_back(input.quantized.value_or(FeatureSchema{input.name,
                                                           input.rows.dtype,
                                                           input.rows.row_shape(),
                                                           input.categories,
                                                           {},
                                                           input.time_unit}));
}

}  // namespace

void check_name(const std::string& name, const std::string& what) {
  if (name.empty()) refuse("{} has an empty name", what);
  if (!is_utf8(name)) refuse("{} has a name that is not UTF-8", what);
}

std::vector<NodeRows> take_node_features(const NodeTypeInput& input, const NodeRanks& nodes,
                                         const std::string& noun,
                                         std::vector<FeatureSchema>& schemas,
                                         Workspace& workspace) {
  std::vector<NodeRows> features;
  for (const FeatureInput& feature : input.features) {
    const std::string what = noun + " feature " + quote(feature.name);
    features.push_back({feature.rows, nodes.ranks_of_rows(feature, what, workspace)});
    add_schema(feature, noun, schemas);
  }
  for (const auto& [name, ids] : input.masks) {
    const Rows mask = nodes.mask_of({ids, noun + " split " + quote(name)}, workspace);
    features.push_back({mask, counting_from(0, nodes.count())});
    add_schema({name, mask}, noun, schemas);
  }
  return features;
}

std::vector<Rows> take_edge_features(const RelationInput& input, uint64_t count,
                                     const std::string& noun, std::vector<FeatureSchema>& schemas,
                                     Workspace& workspace) {
  std::vector<Rows> features;
  for (const FeatureInput& feature : input.features) {
    if (feature.rows.shape.empty() || feature.rows.count() != count) {
      refuse("{} feature {} has {} rows for {} {}s", noun, quote(feature.name),
             feature.rows.count(), count, noun);
    }
    features.push_back(feature.rows);
    add_schema(feature, noun, schemas);
  }
  for (const auto& [name, ids] : input.masks) {
    // Edge IDs count from 0, so NodeRanks can check them as it does node IDs.
    const NodeRanks edges({.count = count}, noun, {}, workspace);
    features.push_back(edges.mask_of({ids, noun + " split " + quote(name)}, workspace));
    add_schema({name, features.back()}, noun, schemas);
  }
  return features;
}

}  // namespace graphfeed
