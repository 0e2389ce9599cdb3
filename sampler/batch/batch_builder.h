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

// Builds whole batches, for any loader, one at a time. Its working memory is kept and reused.
class BatchBuilder {
 public:
  static std::unique_ptr<BatchBuilder> create(const Cluster& cluster);
  virtual ~BatchBuilder() = default;

  struct Built {
    uint64_t size = 0;  // In bytes.
    BatchCost cost;
  };

  // A ticket is the batch's place among those that share the look-ahead cache.
  virtual Built build(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
                      BatchWriter& writer, std::optional<uint32_t> ticket) = 0;

  // The same in two steps, which any two samplers may take. The first samples the batch and
  // announces its rows, and the second gathers them.
  virtual Built preview(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
                        BatchWriter& writer, uint32_t ticket) = 0;
  virtual Built complete(const LoaderPlan& plan, const BatchReader& preview, BatchWriter& writer,
                         uint32_t ticket) = 0;
};

}  // namespace graphfeed
