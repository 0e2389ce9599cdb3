#include "graphfeed/inspector/trial_batches.h"

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/os/paging.h"
#include "graphfeed/sampler/batch/batch_builder.h"
#include "graphfeed/sampler/batch/expansion.h"
#include "graphfeed/shm/batch_reader.h"

namespace graphfeed {
namespace {

TrialBatch read_trial_batch(const PartitionBook& book, const BatchReader& batch) {
  TrialBatch trial;
  for (const TensorEntry& entry : batch.table()) {
    if (entry.key.role == TensorRole::kSeeds) trial.seeds += entry.rows;
    if (entry.key.role == TensorRole::kEdgeIndex) trial.edges += entry.rows / 2;
    if (entry.key.role != TensorRole::kNodeIds) continue;
    const std::span ids(reinterpret_cast<const UserId*>(batch.bytes().data() + entry.offset),
                        entry.rows);
    trial.nodes.push_back(book.ids(entry.key.owner).find_all(ids));
  }
  return trial;
}

}  // namespace

std::vector<TrialBatch> sample_trial_batches(const PartitionBook& book,
                                             const std::vector<Seed>& seeds,
                                             const SeedSchedule& schedule,
                                             const std::vector<int64_t>& fanouts, bool blocks,
                                             uint64_t steps) {
  const Schema& schema = book.schema();
  const BatchSchema::FeatureLists no_features(schema.node_types.size());
  LoaderPlan plan{.batch = {.blocks = blocks,
                            .features = no_features,
                            .labels = no_features,
                            .edge_features = BatchSchema::FeatureLists(schema.relations.size())},
                  .total_seeds = schedule.total_seeds};
  plan.options.mutable_fanouts()->Assign(fanouts.begin(), fanouts.end());
  plan.options.set_batch_size(static_cast<int64_t>(schedule.batch_size));
  plan.options.set_rank(static_cast<int64_t>(schedule.rank));
  plan.options.set_world_size(static_cast<int64_t>(schedule.world_size));
  plan.options.set_shuffle(schedule.shuffle);
  expansion_of(plan.options).validate(schema, plan.options, plan);

  // At most as much as the default ring memory.
  const Mapping slot = Mapping::anonymous(
      std::min(size_bound(schema, plan.batch, plan.extents(schema)), memory_limit() / 2));
  // The edges may not fit in memory.
  for (const auto& [name, file] : book.arrays().regions()) set_paging(file, Paging::kOnePage);
  const Cluster cluster = Cluster::without_peers(book);
  const auto builder = BatchBuilder::create(cluster);
  const EdgeView view(book);
  const SeedTable table(std::as_bytes(std::span(seeds)), {});
  std::vector<TrialBatch> batches;
  for (uint64_t step = 0; step < steps; ++step) {
    BatchWriter writer(slot.bytes(), slot.size(), [](uint64_t) -> uint64_t {
      fail(ErrorCode::kResourceExhausted,
           "a batch takes over half of the memory; lower --fanouts or --batch-size");
    });
    const auto built =
        builder->build(plan, view, scheduled_seeds(plan, table, 0, step), writer, {});
    batches.push_back(read_trial_batch(book, BatchReader(slot.bytes().first(built.size))));
    batches.back().usual_nodes = plan.usual_batch_nodes(schema);
  }
  for (const auto& [name, file] : book.arrays().regions()) set_paging(file, Paging::kReadAround);
  return batches;
}

}  // namespace graphfeed
