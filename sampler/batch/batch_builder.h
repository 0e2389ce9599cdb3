#pragma once

#include <memory>
#include <optional>

#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/edge_view.h"
#include "graphfeed/shm/batch_cost.h"
#include "graphfeed/shm/batch_reader.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {

// Builds whole batches for any loader, and reuses its working memory between them. A call may block
// on other servers, and throws if the thread's WorkContext is cancelled. Not thread-safe.
class BatchBuilder {
 public:
  static std::unique_ptr<BatchBuilder> create(const Cluster& cluster);
  virtual ~BatchBuilder() = default;

  struct Built {
    uint64_t size = 0;  // In bytes.
    BatchCost cost;
  };

  // A ticket is the batch's sequence number among the batches that share the look-ahead cache.
  virtual Built build(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
                      BatchWriter& writer, std::optional<uint32_t> ticket) = 0;

  // build() in two stages, which may run in different samplers. preview() samples the batch and
  // tells the look-ahead cache which rows it will need. complete() gathers those rows.
  virtual Built preview(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
                        BatchWriter& writer, uint32_t ticket) = 0;
  virtual Built complete(const LoaderPlan& plan, const BatchReader& preview, BatchWriter& writer,
                         uint32_t ticket) = 0;
};

}  // namespace graphfeed
