#pragma once

#include <memory>
#include <span>

#include "graphfeed/sampler/batch/loader_plan.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/rows/row_cache.h"
#include "graphfeed/shm/batch_cost.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {

// Builds whole batches, for any loader, one at a time. Its working memory is kept and reused.
class BatchBuilder {
 public:
  static std::unique_ptr<BatchBuilder> create(const Cluster& cluster);
  virtual ~BatchBuilder() = default;

  struct Loader {
    LoaderPlan plan;
    SeedTable seeds;
    EdgeView view;
    RowCache cache;
  };
  struct Built {
    uint64_t size = 0;  // In bytes.
    BatchCost cost;
  };

  virtual Built build(const Loader& loader, uint64_t epoch, uint64_t step, BatchWriter& writer) = 0;
};

}  // namespace graphfeed
