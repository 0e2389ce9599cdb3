#pragma once

#include <optional>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/batch/time_scale.h"

namespace graphfeed {

// The features that a view's spec names, as positions in their node type's or relation's list.
struct ViewFeatures {
  struct Relation {
    std::optional<uint32_t> mask;
    std::optional<uint32_t> weight;
    std::optional<uint32_t> time;
    // For a reverse, the relation from which it takes any mask or times that it lacks.
    std::optional<uint32_t> follows;
  };

  std::vector<Relation> relations;
  std::vector<std::optional<uint32_t>> node_times;  // By type.
  std::optional<TimeScale> time_scale;
};

// Throws if a feature does not exist, or has the wrong dtype or shape for its use.
ViewFeatures find_view_features(const Schema& schema, const v1::EdgeViewSpec& spec);

}  // namespace graphfeed
