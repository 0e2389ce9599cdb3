#pragma once

#include <memory>

#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/edge_view.h"
#include "graphfeed/sampler/rows/row_cache.h"
#include "graphfeed/shm/batch_cost.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {

// Builds whole batches, for any loader, one at a time. Its working memory is kept and reused.
class BatchBuilder {
 public:
  static std::unique_ptr<BatchBuilder> create(const Cluster& cluster);
  virtual ~BatchBuilder() = default;

  // Where a loader's edges and copies of remote rows are.
  struct Source {
    EdgeView view;
    RowCache cache;
  };
  struct Built {
    uint64_t size = 0;  // In bytes.
    BatchCost cost;
  };

  virtual Built build(const LoaderPlan& plan, const Source& source, const BatchSeeds& seeds,
                      BatchWriter& writer) = 0;
};

}  // namespace graphfeed
