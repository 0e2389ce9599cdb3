#include "graphfeed/sampler/batch_builder.h"

#include <algorithm>
#include <chrono>

#include "graphfeed/sampler/hop_sampler.h"
#include "graphfeed/sampler/node_table.h"
#include "graphfeed/sampler/row_gather.h"
#include "graphfeed/sampler/simd.h"

namespace graphfeed {
namespace {

template <typename Index>
void write_user_ids(std::span<const Index> nodes, const IdMap& ids, int64_t* out) {
  const UserId* user_ids = ids.user_ids().data();
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (i + kPrefetchDistance < nodes.size()) prefetch(user_ids + nodes[i + kPrefetchDistance]);
    stream_store(out + i, user_ids[nodes[i]]);
  }
}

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
      : book_(cluster.book()), hop_sampler_(cluster), row_gather_(cluster) {
    for (const NodeTypeSchema& type : book_.schema().node_types) {
      types_.push_back({NodeTable<Index>(type.count)});
    }
  }

  Built build(const Loader& loader, uint64_t epoch, uint64_t step, BatchWriter& writer) override {
    const LoaderPlan& plan = loader.plan;
    const auto started = std::chrono::steady_clock::now();
    cost_ = {};
    selections_.clear();
    add_seeds(plan.schedule.select(loader.kept_seeds, plan.shuffle_key(epoch), step), writer);
    for (uint32_t hop = 0; hop < plan.batch.hops; ++hop) add_hop(plan, epoch, step, hop, writer);
    for (uint32_t type = 0; type < types_.size(); ++type) add_nodes(plan.batch, type, writer);
    cost_.sample_seconds = seconds_since(started);
    cost_ += row_gather_.gather(selections_, &loader.cache);
    stream_fence();
    cost_.gather_seconds = seconds_since(started) - cost_.sample_seconds;
    return {writer.finish(epoch, step, plan.schedule.global_size(step)), cost_};
  }

 private:
  struct NodeType {
    NodeTable<Index> table;
    std::vector<Index> seeds;
    std::vector<int64_t> input_positions;
    std::vector<int64_t> counts;  // Of the table, after the seeds and after each hop.
  };

  void add_seeds(const std::vector<Seed>& seeds, BatchWriter& writer) {
    for (NodeType& type : types_) {
      type.table.start_batch();
      type.seeds.clear();
      type.input_positions.clear();
    }
    for (const Seed& seed : seeds) {
      types_[seed.type].seeds.push_back(seed.index);
      types_[seed.type].input_positions.push_back(seed.input_position);
    }
    for (uint32_t index = 0; index < types_.size(); ++index) {
      NodeType& type = types_[index];
      const auto add = [&](TensorRole role) {
        return writer.add_integers({role, index}, type.seeds.size());
      };
      write_user_ids<Index>(type.seeds, book_.ids(index), add(TensorRole::kSeeds));
      std::ranges::copy(type.input_positions, add(TensorRole::kInputIndex));
      type.table.relabel(type.seeds, add(TensorRole::kSeedIndex));
      type.counts = {std::ssize(type.table.nodes())};
    }
  }

  // The position of the first node that a hop expands.
  int64_t frontier_start(const LoaderPlan& plan, uint32_t hop, uint32_t relation) const {
    const uint32_t type = book_.schema().relations[relation].destination_type;
    return plan.batch.blocks || hop == 0 ? 0 : types_[type].counts[hop - 1];
  }

  void add_hop(const LoaderPlan& plan, uint64_t epoch, uint64_t step, uint32_t hop,
               BatchWriter& writer) {
    const auto& relations = book_.schema().relations;
    const uint64_t max_edges = std::min(writer.capacity() / (2 * sizeof(int64_t)), kMaxHopEdges);
    std::vector<Frontier<Index>> frontiers;
    for (uint32_t relation = 0; relation < relations.size(); ++relation) {
      const int64_t fanout = plan.fanouts[hop][relation];
      const auto nodes = types_[relations[relation].destination_type].table.nodes().subspan(
          frontier_start(plan, hop, relation));
      frontiers.push_back(
          {{relation, fanout, plan.replace, plan.draw_key(epoch, step, hop, relation),
            plan.wants_edges(relation), max_edges},
           fanout == 0 ? nodes.first(0) : nodes});
    }

    const auto results = hop_sampler_.sample(frontiers, cost_);
    for (uint32_t relation = 0; relation < relations.size(); ++relation) {
      const Picks<Index>& picks = results[relation];
      const uint64_t edges = picks.sources.size();
      int64_t* edge_index = writer.add_integers({TensorRole::kEdgeIndex, relation, hop}, 2 * edges);
      types_[relations[relation].source_type].table.relabel(picks.sources, edge_index);
      write_destinations(picks.counts, frontier_start(plan, hop, relation), edge_index + edges);
      if (plan.wants_edges(relation))
        select_edge_rows(plan.batch, hop, relation, picks.edges, writer);
    }
    for (NodeType& type : types_) type.counts.push_back(std::ssize(type.table.nodes()));
  }

  void select_edge_rows(const BatchSchema& batch, uint32_t hop, uint32_t relation,
                        const Scratch<EdgeIndex>& picked, BatchWriter& writer) {
    // Rows are gathered after the last hop, by when the picks have been overwritten.
    const std::span<const EdgeIndex> edges = kept_edges_[{hop, relation}] = picked;
    if (batch.edge_ids) {
      select({TensorRole::kEdgeIds, relation, hop}, ColumnKind::kEdgeId, edges, writer);
    }
    for (const uint32_t feature : batch.edge_features[relation]) {
      select({TensorRole::kEdgeFeature, relation, hop, feature}, ColumnKind::kEdgeFeature, edges,
             writer);
    }
  }

  void add_nodes(const BatchSchema& batch, uint32_t index, BatchWriter& writer) {
    const NodeType& type = types_[index];
    const std::span<const Index> nodes = type.table.nodes();
    std::ranges::copy(type.counts,
                      writer.add_integers({TensorRole::kNodeCounts, index}, type.counts.size()));
    write_user_ids(nodes, book_.ids(index),
                   writer.add_integers({TensorRole::kNodeIds, index}, nodes.size()));
    for (const uint32_t label : batch.labels[index]) {
      select({TensorRole::kLabel, index, 0, label}, ColumnKind::kNodeFeature,
             std::span<const Index>(type.seeds), writer);
    }
    for (const uint32_t feature : batch.features[index]) {
      select({TensorRole::kFeature, index, 0, feature}, ColumnKind::kNodeFeature, nodes, writer);
    }
  }

  template <typename Row>
  void select(TensorKey key, ColumnKind kind, std::span<const Row> rows, BatchWriter& writer) {
    const ColumnId column{kind, key.owner, key.feature};
    selections_.push_back(
        {column, rows, writer.add(key, rows.size(), book_.column(column).row_bytes)});
  }

  const PartitionBook& book_;
  HopSampler<Index> hop_sampler_;
  RowGather row_gather_;
  std::vector<NodeType> types_;
  std::map<std::pair<uint32_t, uint32_t>, Scratch<EdgeIndex>> kept_edges_;  // By hop and relation.
  std::vector<RowGather::Selection> selections_;
  BatchCost cost_;
};

}  // namespace

std::unique_ptr<BatchBuilder> BatchBuilder::create(const Cluster& cluster) {
  return with_index_type(cluster.book().manifest().index_bytes,
                         [&]<typename Index>(Index) -> std::unique_ptr<BatchBuilder> {
                           return std::make_unique<TypedBuilder<Index>>(cluster);
                         });
}

}  // namespace graphfeed
