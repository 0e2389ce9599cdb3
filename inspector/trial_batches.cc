#include "graphfeed/inspector/trial_batches.h"

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/sampler/batch/loader_plan.h"
#include "graphfeed/sampler/kernels/node_table.h"

namespace graphfeed {
namespace {

// BatchBuilder needs every partition to have a holder, and a ring to write to. This drives the same
// kernels with the same keys, and keeps only the nodes.
template <typename Index>
class TrialSampler {
 public:
  TrialSampler(const PartitionBook& book, const std::vector<int64_t>& fanouts, bool blocks)
      : book_(book), view_(book), fanouts_(fanouts), blocks_(blocks) {
    for (const NodeTypeSchema& type : book.schema().node_types) tables_.emplace_back(type.count);
  }

  TrialBatch sample(const std::vector<Seed>& seeds, const SeedSchedule& schedule, uint64_t step) {
    TrialBatch batch;
    std::vector<std::vector<Index>> own_seeds(tables_.size());
    for (const uint64_t row : schedule.select(seeds.size(), keys_.shuffle_key(0), step)) {
      own_seeds[seeds[row].owner].push_back(seeds[row].index);
      ++batch.seeds;
    }
    for (uint32_t type = 0; type < tables_.size(); ++type) {
      tables_[type].start_batch();
      add_nodes(type, own_seeds[type]);
    }
    expanded_.assign(tables_.size(), 0);
    for (uint32_t hop = 0; hop < fanouts_.size(); ++hop) batch.edges += add_hop(step, hop);
    for (const auto& table : tables_)
      batch.nodes.emplace_back(table.nodes().begin(), table.nodes().end());
    return batch;
  }

 private:
  void add_nodes(uint32_t type, std::span<const Index> nodes) {
    positions_.resize(nodes.size());
    tables_[type].relabel(nodes, positions_.data());
  }

  std::vector<Index> next_frontier(uint32_t type) {
    const std::span<const Index> nodes = tables_[type].nodes();
    std::vector<Index> frontier;
    for (const Index node : nodes.subspan(blocks_ ? 0 : expanded_[type])) {
      if (book_.holds(book_.node_ranges(type).partition_of(node))) frontier.push_back(node);
    }
    expanded_[type] = nodes.size();
    return frontier;
  }

  uint64_t add_hop(uint64_t step, uint32_t hop) {
    std::vector<std::vector<Index>> frontiers(tables_.size());
    for (uint32_t type = 0; type < tables_.size(); ++type) frontiers[type] = next_frontier(type);
    uint64_t edges = 0;
    for (uint32_t relation = 0; fanouts_[hop] != 0 && relation < book_.schema().relations.size();
         ++relation) {
      const RelationSchema& schema = book_.schema().relations[relation];
      const PickRule rule{.relation = relation,
                          .fanout = fanouts_[hop],
                          .key = keys_.draw_key(0, step, hop, relation),
                          .max_edges = max_edges_};
      pick_neighbors<Index>(view_, {rule, frontiers[schema.destination_type]}, picks_);
      add_nodes(schema.source_type, picks_.sources);
      edges += picks_.sources.size();
    }
    return edges;
  }

  const PartitionBook& book_;
  const EdgeView view_;
  const std::vector<int64_t>& fanouts_;
  const bool blocks_;
  const LoaderPlan keys_{};
  // As many as the default ring memory could hold.
  const uint64_t max_edges_ = std::min(memory_limit() / (4 * sizeof(int64_t)), kMaxHopEdges);
  std::vector<NodeTable<Index>> tables_;
  std::vector<uint64_t> expanded_;  // By type: how many nodes earlier hops have had.
  Picks<Index> picks_;
  Scratch<int64_t> positions_;
};

}  // namespace

std::vector<TrialBatch> sample_trial_batches(const PartitionBook& book,
                                             const std::vector<Seed>& seeds,
                                             const SeedSchedule& schedule,
                                             const std::vector<int64_t>& fanouts, bool blocks,
                                             uint64_t steps) {
  std::vector<TrialBatch> batches(steps);
  with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
    TrialSampler<Index> sampler(book, fanouts, blocks);
    for (uint64_t step = 0; step < steps; ++step)
      batches[step] = sampler.sample(seeds, schedule, step);
  });
  return batches;
}

}  // namespace graphfeed
