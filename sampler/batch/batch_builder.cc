#include "graphfeed/sampler/batch/batch_builder.h"

#include <algorithm>
#include <chrono>

#include "graphfeed/sampler/batch/seeder.h"
#include "graphfeed/sampler/batch/thinning.h"
#include "graphfeed/sampler/cluster/hop_sampler.h"

namespace graphfeed {
namespace {

void write_destinations(std::span<const uint32_t> counts, int64_t first, int64_t* out) {
  for (const uint32_t count : counts) {
    for (const int64_t* end = out + count; out < end; ++out) stream_store(out, first);
    ++first;
  }
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <typename Index>
class TypedBuilder final : public BatchBuilder {
 public:
  explicit TypedBuilder(const Cluster& cluster)
      : schema_(cluster.book().schema()),
        draft_(cluster.book()),
        row_gather_(cluster),
        seeder_(cluster, row_gather_, draft_),
        hop_sampler_(cluster),
        node_times_(schema_.node_types.size()) {}

  Built build(const Loader& loader, uint64_t epoch, uint64_t step, BatchWriter& writer) override {
    const LoaderPlan& plan = loader.plan;
    const auto started = std::chrono::steady_clock::now();
    BatchCost& cost = draft_.cost = {};
    const auto size_at = [&](std::optional<int64_t> last_fanout) {
      last_fanout_ = last_fanout;
      sample(loader, epoch, step, writer);
      return draft_.final_size();
    };
    const uint64_t size = size_at(std::nullopt);
    if (plan.max_batch_bytes && size > *plan.max_batch_bytes) thin(plan, size, widest_, size_at);
    // Only now, so that a cache changes neither what is too large nor how it is thinned.
    for (uint32_t type = 0; type < counts_.size(); ++type) {
      if (const uint64_t hot = plan.batch.cached_rows_of(type))
        draft_.leave_out_hot_rows(type, hot);
    }
    draft_.make_room_for_rows();

    cost.sample_seconds = seconds_since(started);
    cost += row_gather_.gather(draft_.selections, &loader.cache);
    stream_fence();
    cost.gather_seconds = seconds_since(started) - cost.sample_seconds;
    return {
        writer.finish(epoch, step, plan.schedule.global_size(step), last_fanout_.value_or(-1) + 1),
        cost};
  }

 private:
  // All but the stored rows.
  void sample(const Loader& loader, uint64_t epoch, uint64_t step, BatchWriter& writer) {
    const LoaderPlan& plan = loader.plan;
    draft_.start(writer, plan.timed());
    counts_.assign(schema_.node_types.size(), {});
    for (auto& times : node_times_) times.clear();
    widest_ = 0;

    seeder_.add_seeds(plan, loader.seeds, loader.view, epoch, step);
    note_counts();
    for (uint32_t hop = 0; hop < plan.batch.hops; ++hop) add_hop(loader, epoch, step, hop);
    for (uint32_t type = 0; type < counts_.size(); ++type) add_nodes(plan, type);
  }

  void note_counts() {
    for (uint32_t type = 0; type < counts_.size(); ++type)
      counts_[type].push_back(std::ssize(draft_.nodes[type].nodes()));
  }

  // The position of the first node that a hop expands.
  int64_t frontier_start(const LoaderPlan& plan, uint32_t hop, uint32_t type) const {
    return plan.batch.blocks || hop == 0 ? 0 : counts_[type][hop - 1];
  }

  Frontier<Index> make_frontier(const LoaderPlan& plan, uint64_t epoch, uint64_t step, uint32_t hop,
                                uint32_t relation) {
    const RelationSchema& schema = schema_.relations[relation];
    const uint32_t type = schema.destination_type;
    const uint64_t key = plan.strategy == Strategy::kLabor
                             ? plan.layer_key(epoch, step, hop, schema.source_type)
                             : plan.draw_key(epoch, step, hop, relation);
    const uint64_t max_edges =
        std::min(draft_.writer->capacity() / (2 * sizeof(int64_t)), kMaxHopEdges);
    Frontier<Index> frontier{{relation, plan.fanouts[hop][relation], plan.replace, key,
                              plan.wants_edges(relation), max_edges, plan.strategy,
                              plan.strict_time}};
    if (last_fanout_ && hop + 1 == plan.batch.hops) cap_fanout(frontier.rule, *last_fanout_);
    const int64_t start = frontier_start(plan, hop, type);
    if (frontier.rule.fanout != 0) {
      frontier.nodes = draft_.nodes[type].nodes().subspan(start);
      if (plan.timed()) frontier.times = std::span(node_times_[type]).subspan(start);
    }
    // Where each node is listed once, the ends of excluded edges are all among the first.
    const size_t reach =
        plan.timed() ? frontier.nodes.size() : std::max<int64_t>(counts_[type][0] - start, 0);
    draft_.excluded[relation].apply(frontier, std::min(reach, frontier.nodes.size()));
    return frontier;
  }

  void add_hop(const Loader& loader, uint64_t epoch, uint64_t step, uint32_t hop) {
    const LoaderPlan& plan = loader.plan;
    for (uint32_t type = 0; type < node_times_.size(); ++type) {
      for (const uint32_t seed : draft_.nodes[type].seeds().subspan(node_times_[type].size()))
        node_times_[type].push_back(draft_.seed_times[seed]);
    }
    std::vector<Frontier<Index>> frontiers(schema_.relations.size());
    for (uint32_t relation = 0; relation < schema_.relations.size(); ++relation)
      frontiers[relation] = make_frontier(plan, epoch, step, hop, relation);

    const auto results = hop_sampler_.sample(loader.view, plan.view, frontiers, draft_.cost);
    for (uint32_t relation = 0; relation < results.size(); ++relation) {
      const Picks<Index>* restored =
          draft_.excluded[relation].restore(results[relation], frontiers[relation].rule.max_edges);
      add_edges(plan, hop, relation, restored ? *restored : results[relation]);
    }
    note_counts();
  }

  void add_edges(const LoaderPlan& plan, uint32_t hop, uint32_t relation,
                 const Picks<Index>& picks) {
    const RelationSchema& schema = schema_.relations[relation];
    const int64_t start = frontier_start(plan, hop, schema.destination_type);
    const uint64_t edges = picks.sources.size();
    if (plan.thin && hop + 1 == plan.batch.hops && edges > 0)
      widest_ = std::max<int64_t>(widest_, std::ranges::max(picks.counts));
    int64_t* edge_index =
        draft_.writer->add_integers({TensorRole::kEdgeIndex, relation, hop}, 2 * edges);
    if (plan.timed()) {
      edge_seeds_.resize(edges);
      const uint32_t* seed = draft_.nodes[schema.destination_type].seeds().data() + start;
      uint32_t* out = edge_seeds_.data();
      for (const uint32_t count : picks.counts) out = std::fill_n(out, count, *seed++);
    }
    draft_.nodes[schema.source_type].add(picks.sources, edge_seeds_, edge_index);
    write_destinations(picks.counts, start, edge_index + edges);
    if (!plan.wants_edges(relation)) return;

    // Rows are gathered after the last hop, by when the picks have been overwritten.
    const std::span<const EdgeIndex> kept = kept_edges_[{hop, relation}] = picks.edges;
    if (plan.batch.edge_ids)
      draft_.select({TensorRole::kEdgeIds, relation, hop}, ColumnKind::kEdgeId, kept);
    for (const uint32_t feature : plan.batch.edge_features[relation]) {
      draft_.select({TensorRole::kEdgeFeature, relation, hop, feature}, ColumnKind::kEdgeFeature,
                    kept);
    }
  }

  void add_nodes(const LoaderPlan& plan, uint32_t type) {
    const std::span<const Index> nodes = draft_.nodes[type].nodes();
    draft_.write({TensorRole::kNodeCounts, type}, counts_[type]);
    draft_.write_user_ids({TensorRole::kNodeIds, type}, nodes);
    if (plan.timed()) draft_.write({TensorRole::kNodeSeeds, type}, draft_.nodes[type].seeds());
    for (const uint32_t feature : plan.batch.features[type]) {
      draft_.select({TensorRole::kFeature, type, 0, feature}, ColumnKind::kNodeFeature, nodes);
    }
  }

  const Schema& schema_;
  BatchDraft<Index> draft_;
  RowGather row_gather_;
  Seeder<Index> seeder_;
  HopSampler<Index> hop_sampler_;
  std::vector<std::vector<int64_t>> counts_;  // By type: its nodes after the seeds and each hop.
  std::vector<Scratch<int64_t>> node_times_;  // By type: the time of each node's seed.
  Scratch<uint32_t> edge_seeds_;
  std::optional<int64_t> last_fanout_;  // What the last hop is thinned to.
  int64_t widest_ = 0;  // The most edges that a node has at the last hop, if it may be thinned.
  std::map<std::pair<uint32_t, uint32_t>, Scratch<EdgeIndex>> kept_edges_;  // By hop and relation.
};

}  // namespace

std::unique_ptr<BatchBuilder> BatchBuilder::create(const Cluster& cluster) {
  return with_index_type(cluster.book().manifest().index_bytes,
                         [&]<typename Index>(Index) -> std::unique_ptr<BatchBuilder> {
                           return std::make_unique<TypedBuilder<Index>>(cluster);
                         });
}

}  // namespace graphfeed
