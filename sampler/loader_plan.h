#pragma once

#include <cstdint>
#include <vector>

#include "graphfeed/common/batch_schema.h"
#include "graphfeed/common/schema.h"
#include "graphfeed/sampler/seed_schedule.h"

namespace graphfeed {

// A loader's options after validation, with every name resolved.
struct LoaderPlan {
  BatchSchema batch;
  std::vector<std::vector<int64_t>> fanouts;  // By hop and relation.
  bool replace = false;
  uint64_t seed = 0;
  SeedSchedule schedule;

  bool wants_edges(uint32_t relation) const {
    return batch.edge_ids || !batch.edge_features[relation].empty();
  }

  uint64_t shuffle_key(uint64_t epoch) const;
  // The rank is not part of it, so a node's neighbours do not depend on which rank meets it.
  uint64_t draw_key(uint64_t epoch, uint64_t step, uint32_t hop, uint32_t relation) const;

  // No batch is larger than this.
  uint64_t max_batch_bytes(const Schema& schema) const;
};

}  // namespace graphfeed
