#pragma once

#include <string>
#include <vector>

#include "graphfeed/common/schema.h"

namespace graphfeed {

struct FoundFeature {
  uint32_t owner;
  uint32_t feature;
};

// Finds a feature of the named type or, if no type is named, of every type that has it. Throws if
// there is none.
std::vector<FoundFeature> find_node_features(const Schema& schema, const std::string& type,
                                             const std::string& name);
std::vector<FoundFeature> find_edge_features(const Schema& schema, const RelationName& relation,
                                             const std::string& name);

void require_mask(const FeatureSchema& feature, const std::string& noun);

}  // namespace graphfeed
