#pragma once

#include <memory>
#include <span>

#include "graphfeed/sampler/cluster.h"
#include "graphfeed/sampler/loader_plan.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {

// Builds whole batches, for any loader, one at a time. Its working memory is kept and reused.
class BatchBuilder {
 public:
  static std::unique_ptr<BatchBuilder> create(const Cluster& cluster);
  virtual ~BatchBuilder() = default;

  // `kept_seeds` are those that the plan's schedule kept. Returns the batch's size in bytes.
  virtual uint64_t build(const LoaderPlan& plan, std::span<const Seed> kept_seeds, uint64_t epoch,
                         uint64_t step, BatchWriter& writer) = 0;
};

}  // namespace graphfeed
