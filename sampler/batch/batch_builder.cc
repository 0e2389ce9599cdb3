#include "graphfeed/sampler/batch/batch_builder.h"

#include <chrono>

#include "graphfeed/sampler/batch/expansion.h"
#include "graphfeed/sampler/batch/seeder.h"
#include "graphfeed/sampler/batch/thinning.h"

namespace graphfeed {
namespace {

template <typename Index>
class TypedBuilder final : public BatchBuilder {
 public:
  explicit TypedBuilder(const Cluster& cluster)
      : draft_(cluster), row_gather_(cluster), seeder_(cluster, row_gather_, draft_) {}

  Built build(const LoaderPlan& plan, const Source& source, const BatchSeeds& seeds,
              BatchWriter& writer) override {
    using Clock = std::chrono::steady_clock;
    const auto started = Clock::now();
    BatchCost& cost = draft_.cost = {};
    std::optional<int64_t> last_cap;
    int64_t widest = 0;
    const auto size_at = [&](std::optional<int64_t> cap) {
      draft_.start(plan, source.view, seeds, writer);
      seeder_.add_seeds(source.view, seeds);
      widest = expansion_of(plan.options).expand(&draft_, last_cap = cap);
      return draft_.end_expansion();
    };
    const uint64_t size = size_at(std::nullopt);
    if (plan.options.has_max_batch_bytes() &&
        std::cmp_greater(size, plan.options.max_batch_bytes()))
      thin(plan, size, widest, size_at);
    const auto selections = draft_.make_room_for_rows();

    cost.sample_seconds = Seconds(Clock::now() - started).count();
    cost += row_gather_.gather(selections, &source.cache);
    stream_fence();
    cost.gather_seconds = Seconds(Clock::now() - started).count() - cost.sample_seconds;
    return {writer.finish(seeds.epoch, seeds.step, seeds.global_size, last_cap.value_or(-1) + 1),
            cost};
  }

 private:
  BatchDraft<Index> draft_;
  RowGather row_gather_;
  Seeder<Index> seeder_;
};

}  // namespace

std::unique_ptr<BatchBuilder> BatchBuilder::create(const Cluster& cluster) {
  return with_index_type(cluster.book().manifest().index_bytes,
                         [&]<typename Index>(Index) -> std::unique_ptr<BatchBuilder> {
                           return std::make_unique<TypedBuilder<Index>>(cluster);
                         });
}

}  // namespace graphfeed
