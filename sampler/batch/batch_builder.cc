#include "graphfeed/sampler/batch/batch_builder.h"

#include <chrono>

#include "graphfeed/sampler/batch/expansion.h"
#include "graphfeed/sampler/batch/seeder.h"
#include "graphfeed/sampler/batch/thinning.h"

namespace graphfeed {
namespace {

using Clock = std::chrono::steady_clock;

template <typename Index>
class TypedBuilder final : public BatchBuilder {
 public:
  explicit TypedBuilder(const Cluster& cluster)
      : draft_(cluster), row_gather_(cluster), seeder_(cluster, row_gather_, draft_) {}

  Built build(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
              BatchWriter& writer, std::optional<uint32_t> ticket) override {
    const auto started = Clock::now();
    const uint64_t thinned = sample(plan, view, seeds, writer);
    const auto selections = select(plan, draft_.list_pending_rows(), &writer);
    BatchCost cost = draft_.cost;
    cost.sample_seconds = Seconds(Clock::now() - started).count();
    cost += gather(selections, ticket, Clock::now());
    return {writer.finish(seeds.epoch, seeds.step, seeds.global_size, thinned), cost};
  }

  Built preview(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
                BatchWriter& writer, uint32_t ticket) override {
    const auto started = Clock::now();
    const uint64_t thinned = sample(plan, view, seeds, writer);
    const auto pending = draft_.list_pending_rows();
    write_to_preview(pending, writer);
    row_gather_.announce(select(plan, pending, nullptr), ticket);
    stream_fence();
    draft_.cost.sample_seconds = Seconds(Clock::now() - started).count();
    return {writer.finish(seeds.epoch, seeds.step, seeds.global_size, thinned), draft_.cost};
  }

  Built complete(const LoaderPlan& plan, const BatchReader& preview, BatchWriter& writer,
                 uint32_t ticket) override {
    const auto started = Clock::now();
    const BatchCost cost =
        gather(select(plan, start_from_preview(preview, writer), &writer), ticket, started);
    const BatchHeader& header = preview.header();
    return {writer.finish(header.epoch, header.step, header.global_size, header.thinned), cost};
  }

 private:
  // Returns the header's `thinned`.
  uint64_t sample(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
                  BatchWriter& writer) {
    draft_.cost = {};
    std::optional<int64_t> last_cap;
    int64_t widest = 0;
    const auto size_at = [&](std::optional<int64_t> cap) {
      draft_.start(plan, view, seeds, writer);
      seeder_.add_seeds(view, seeds);
      widest = expansion_of(plan.options).expand(&draft_, last_cap = cap);
      return draft_.end_expansion();
    };
    const uint64_t size = size_at(std::nullopt);
    if (plan.options.has_max_batch_bytes() &&
        std::cmp_greater(size, plan.options.max_batch_bytes()))
      thin(plan, size, widest, size_at);
    return last_cap.value_or(-1) + 1;
  }

  // With a writer, this also allocates each tensor in the batch.
  std::vector<RowGather::Selection> select(const LoaderPlan& plan,
                                           std::span<const PendingRows> pending,
                                           BatchWriter* writer) const {
    const Schema& schema = draft_.book.schema();
    std::vector<RowGather::Selection> selections;
    selections.reserve(pending.size());
    for (const PendingRows& tensor : pending) {
      const uint64_t row_bytes = entry_bytes(schema, plan.batch, tensor.key);
      selections.push_back({tensor.column(), tensor.rows,
                            writer ? writer->add(tensor.key, tensor.size(), row_bytes) : nullptr,
                            stays_quantized(schema, plan.batch, tensor.key)});
    }
    return selections;
  }

  BatchCost gather(std::span<const RowGather::Selection> selections, std::optional<uint32_t> ticket,
                   Clock::time_point started) {
    BatchCost cost = row_gather_.gather(selections, ticket);
    stream_fence();
    cost.gather_seconds = Seconds(Clock::now() - started).count();
    return cost;
  }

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
