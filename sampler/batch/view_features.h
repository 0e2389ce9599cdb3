#pragma once

#include <optional>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/batch/time_scale.h"

namespace graphfeed {

// The features that a view's names stand for, as positions in their owners' lists.
struct ViewFeatures {
  struct Relation {
    std::optional<uint32_t> mask;
    std::optional<uint32_t> weight;
    std::optional<uint32_t> time;
    std::optional<uint32_t> follows;  // The relation that has the mask or the times that it lacks.
  };

  std::vector<Relation> relations;
  std::vector<std::optional<uint32_t>> node_times;  // By type.
  std::optional<TimeScale> time_scale;
};

// Throws if a name is no feature's, or a feature has the wrong form for its use.
ViewFeatures find_view_features(const Schema& schema, const v1::EdgeViewSpec& spec);

}  // namespace graphfeed
