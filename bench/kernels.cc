// Times one sampler's work on one core, with no server or transport, for tuning and profiling.
//
//   graphfeed-kernels FOLDER [--benchmark_...]

#include <benchmark/benchmark.h>

#include <cstdio>

#include "graphfeed/common/random.h"
#include "graphfeed/sampler/batch/batch_builder.h"

namespace graphfeed {
namespace {

constexpr uint64_t kSteps = 64;
// As in a ring, each batch goes to memory that has left the cache.
constexpr uint64_t kSlots = 4;

void build_batches(benchmark::State& state, const Cluster& cluster, bool with_features) {
  const Schema& schema = cluster.book().schema();
  LoaderPlan plan{.batch = {3, true, false, {{}}, {{}}, {{}}},
                  .fanouts = {{15}, {10}, {5}},
                  .total_seeds = kSteps * 1024};
  plan.options.set_batch_size(1024);
  plan.options.set_world_size(1);
  plan.options.set_shuffle(true);
  if (with_features) plan.batch.features[0] = {schema.find_node_feature(0, "feat")};
  std::vector<Seed> seeds(plan.total_seeds);
  for (uint32_t i = 0; i < seeds.size(); ++i)
    seeds[i] = {reduce(mix(i), schema.node_types[0].count), 0, i};

  const uint64_t stride = round_up(size_bound(schema, plan.batch, plan.extents(schema)), kHugePage);
  const Mapping slots = Mapping::anonymous(kSlots * stride);
  const auto builder = BatchBuilder::create(cluster);
  const SeedTable table(std::as_bytes(std::span(seeds)), {});
  const EdgeView view(cluster.book());
  uint64_t built = 0;
  const auto build = [&] {
    BatchWriter writer(slots.bytes().subspan(built % kSlots * stride, stride), stride, nullptr);
    builder->build(plan, view, scheduled_seeds(plan, table, built / kSteps, built % kSteps), writer,
                   {});
    ++built;
  };
  while (built < kSlots) build();
  while (state.KeepRunning()) build();
}

void run(const char* folder) {
  const PartitionBook book(folder);
  if (book.schema().typed) refuse("the kernel benchmark takes an untyped graph");
  const Cluster cluster(book);
  for (const bool with_features : {false, true}) {
    benchmark::RegisterBenchmark(with_features ? "with_features" : "sampling",
                                 [&cluster, with_features](benchmark::State& state) {
                                   build_batches(state, cluster, with_features);
                                 })
        ->Unit(benchmark::kMillisecond)
        ->Iterations(kSteps);
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace graphfeed

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    if (argc != 2) graphfeed::refuse("usage: graphfeed-kernels FOLDER [--benchmark_...]");
    graphfeed::run(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
