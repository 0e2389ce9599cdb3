#pragma once

#include <cstdint>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/control.pb.h"
#include "graphfeed/sampler/batch/seed_schedule.h"
#include "graphfeed/sampler/batch/seed_table.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

// A loader's options after validation, with every name resolved.
struct LoaderPlan {
  BatchSchema batch;
  std::vector<std::vector<int64_t>> fanouts;  // By hop and relation.
  bool replace = false;
  uint64_t seed = 0;
  SeedSchedule schedule;
  v1::EdgeViewSpec view;
  Strategy strategy = Strategy::kUniform;
  bool strict_time = false;
  v1::LinkPlan links;
  std::optional<uint64_t> max_batch_bytes;
  bool thin = false;  // A larger batch is thinned, where it would otherwise fail.

  bool timed() const { return batch.time_dtype.has_value(); }
  bool shares_negatives() const { return links.negatives().mode() == v1::NegativeRule::SHARED; }
  SeedExtras seed_extras() const;

  bool wants_edges(uint32_t relation) const {
    return batch.edge_ids || !batch.edge_features[relation].empty();
  }

  uint64_t shuffle_key(uint64_t epoch) const;
  // The rank is not part of it, so a node's neighbours do not depend on which rank meets it.
  uint64_t draw_key(uint64_t epoch, uint64_t step, uint32_t hop, uint32_t relation) const;
  uint64_t layer_key(uint64_t epoch, uint64_t step, uint32_t hop, uint32_t source_type) const;
  uint64_t negative_key(uint64_t epoch, uint64_t step, uint32_t relation) const;
  uint64_t pool_key(uint64_t epoch, uint64_t step, uint32_t destination_type) const;

  // For a batch that is not held to `max_batch_bytes`.
  v1::BatchBounds bounds(const Schema& schema) const;
};

}  // namespace graphfeed
