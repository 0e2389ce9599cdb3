#include "graphfeed/common/feature_search.h"

#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

template <typename Owner>
std::vector<FoundFeature> find_in_all(const std::vector<Owner>& owners, const std::string& name,
                                      const char* noun) {
  std::vector<FoundFeature> found;
  std::set<std::string> valid;
  for (uint32_t owner = 0; owner < owners.size(); ++owner) {
    for (uint32_t feature = 0; feature < owners[owner].features.size(); ++feature) {
      if (owners[owner].features[feature].name == name) found.push_back({owner, feature});
      valid.insert(quote(owners[owner].features[feature].name));
    }
  }
  if (found.empty()) {
    refuse("there is no {} feature {} (valid: {})", noun, quote(name),
           join({valid.begin(), valid.end()}));
  }
  return found;
}

}  // namespace

std::vector<FoundFeature> find_edge_features(const Schema& schema, const RelationName& relation,
                                             const std::string& name) {
  if (relation == RelationName()) return find_in_all(schema.relations, name, "edge");
  const uint32_t owner = schema.find_relation(relation);
  return {{owner, schema.find_edge_feature(owner, name)}};
}

std::vector<FoundFeature> find_node_features(const Schema& schema, const std::string& type,
                                             const std::string& name) {
  if (type.empty()) return find_in_all(schema.node_types, name, "node");
  const uint32_t owner = schema.find_node_type(type);
  return {{owner, schema.find_node_feature(owner, name)}};
}

void require_mask(const FeatureSchema& feature, const std::string& noun) {
  if (feature.is_mask()) return;
  refuse("the {} feature {} is not a mask: its rows are {} bytes of {}, and must be one bool", noun,
         quote(feature.name), feature.row_bytes(), name_of(feature.dtype));
}

}  // namespace graphfeed
