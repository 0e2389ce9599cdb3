#pragma once

#include <string>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/loader_plan.h"

namespace graphfeed {

inline constexpr int64_t kMaxPrefetch = 256;

// Checks every option but the seeds, whose count the caller fills in.
LoaderPlan validate_loader(const Schema& schema, const v1::RegisterLoaderRequest& request);

struct FoundFeature {
  uint32_t owner;
  uint32_t feature;
};

// The feature of the named type or, with no type named, of every type that has it. Never empty.
std::vector<FoundFeature> find_node_features(const Schema& schema, const std::string& type,
                                             const std::string& name);
std::vector<FoundFeature> find_edge_features(const Schema& schema, const RelationName& relation,
                                             const std::string& name);

}  // namespace graphfeed
