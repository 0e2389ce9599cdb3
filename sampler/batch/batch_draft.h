#pragma once

#include <map>
#include <memory>
#include <typeindex>
#include <vector>

#include "graphfeed/common/simd.h"
#include "graphfeed/sampler/batch/batch_nodes.h"
#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/batch/drawn_edges.h"
#include "graphfeed/sampler/batch/excluded_edges.h"
#include "graphfeed/sampler/batch/pending_rows.h"
#include "graphfeed/sampler/cluster/hop_sampler.h"
#include "graphfeed/sampler/kernels/compression.h"
#include "graphfeed/sampler/rows/row_gather.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {

// A batch under construction. The seeds are added first, then an expansion adds nodes and edges,
// and the stored rows are gathered last. The draft's memory is reused from batch to batch.
template <typename Index>
class BatchDraft {
 public:
  explicit BatchDraft(const Cluster& cluster);

  // Starts a batch. The arguments must stay valid until the next call.
  void start(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
             BatchWriter& writer);
  const LoaderPlan& plan() const { return *plan_; }
  const EdgeView& view() const { return *view_; }
  const BatchSeeds& seeds() const { return *seeds_; }
  const Cluster& cluster() const { return cluster_; }

  // An expansion's own working memory, which is kept from batch to batch.
  template <typename Memory>
  Memory& memory() {
    std::shared_ptr<void>& kept = memories_[typeid(Memory)];
    if (!kept) kept = std::make_shared<Memory>();
    return *static_cast<Memory*>(kept.get());
  }

  ExcludedEdges<Index>& excluded(Adjacency adjacency) { return excluded_[adjacency.number()]; }
  // Call it once the last edge is excluded.
  void index_exclusions() {
    for (auto& edges : excluded_) edges.index();
  }

  // Room for a tensor, which the caller must fill.
  int64_t* add(TensorKey key, uint64_t entries) {
    return reinterpret_cast<int64_t*>(
        writer_->add(key, entries, entry_bytes(book.schema(), plan_->batch, key)));
  }
  template <typename Values>
  void write(TensorKey key, const Values& values) {
    std::ranges::copy(values, add(key, values.size()));
  }
  void write_user_ids(TensorKey key, std::span<const Index> indexes);
  // Adds a pending tensor for each of the owner's features that has this role. Features are
  // gathered last, so `rows` must stay valid until then.
  void select_features(TensorKey key, RowGather::Rows rows);

  // The methods from here to first_expanded() are the building blocks of expansions.
  //
  // The most edges that one hop may have in one relation.
  uint64_t most_edges() const {
    return std::min(writer_->capacity() / (2 * sizeof(int64_t)), kMaxHopEdges);
  }
  PickRule pick_rule(uint32_t hop, Adjacency adjacency, int64_t fanout) const;
  // The nodes of the rule's type at positions [first, end), with their times and exclusions. `tags`
  // is indexed by position too.
  Frontier<Index> frontier(const PickRule& rule, uint64_t first, uint64_t end,
                           std::span<const uint64_t> tags = {});
  // Picks neighbours, asking other servers where needed. Pass at most one frontier per adjacency.
  // The results are valid until the next call.
  std::vector<const Picks<Index>*> pick(std::span<const Frontier<Index>> frontiers,
                                        uint64_t most_edges_in_all = UINT64_MAX);
  // If each seed has a separate subgraph, returns each pick's seed. The picks were made for the
  // nodes of `type` from position `first` on. Valid until the next call.
  std::span<const uint32_t> seeds_of_picks(uint32_t type, uint64_t first,
                                           const Picks<Index>& picks);
  // Adds the picked nodes to the batch as `picked_type`. Streams their positions to `ends`,
  // followed by the positions of the nodes that picked them.
  void add_picked_nodes(uint32_t type, uint32_t picked_type, int64_t first,
                        const Picks<Index>& picks, int64_t* ends);
  // Call one of these for each hop and relation. The first takes in-edges, and also adds their
  // sources to the batch. The others take edges sorted by destination, and the last may swap out
  // `edges.indexes`.
  void add_edges(uint32_t hop, uint32_t relation, int64_t first, const Picks<Index>& picks);
  void add_edges(uint32_t hop, uint32_t relation, std::span<const DrawnEdge> edges);
  void add_edges(uint32_t hop, uint32_t relation, EdgeRuns& edges);
  // Call it after each hop, and once after the seeds.
  void end_hop();
  // The position at which a hop's frontier starts, which depends on the layout.
  int64_t first_expanded(uint32_t type, uint32_t hop) const {
    return plan_->batch.blocks || hop == 0 ? 0 : counts_[type][hop - 1];
  }

  // Writes the nodes' tensors and returns the batch's final size. The size is thus known before the
  // stored rows, which are most of it, take any memory.
  uint64_t end_expansion();
  // The rows that remain to be gathered, without those in the trainer's device cache.
  std::span<const PendingRows> list_pending_rows();

  const PartitionBook& book;
  std::vector<BatchNodes<Index>> nodes;  // By type.
  // By relation: edges that an expansion buffers to rearrange them. The expansion clears them
  // first.
  std::vector<DrawnEdges> drawn;
  std::vector<int64_t> seed_times;  // By the seed's number. Empty without `time`.
  BatchCost cost;

 private:
  // Calls fill(indexes) if the plan wants the edges' IDs or features.
  template <typename Fill>
  void finish_edges(uint32_t hop, uint32_t relation, std::span<const int64_t> edge_index,
                    Fill fill);
  void compress_hop(uint32_t hop);
  void leave_out_hot_rows(uint32_t type, uint64_t hot_count);

  const Cluster& cluster_;
  const LoaderPlan* plan_ = nullptr;
  const EdgeView* view_ = nullptr;
  const BatchSeeds* seeds_ = nullptr;
  BatchWriter* writer_ = nullptr;
  HopSampler<Index> hop_sampler_;
  std::vector<ExcludedEdges<Index>> excluded_;  // By adjacency.
  std::map<std::type_index, std::shared_ptr<void>> memories_;
  std::vector<std::vector<int64_t>> counts_;  // By type: node count after the seeds and each hop.
  std::vector<Scratch<int64_t>> node_times_;  // By type: the time of each node's seed.
  Scratch<uint32_t> edge_seeds_;
  std::vector<EdgeCompressor::Edges> hop_edges_;  // By relation, for the current hop.
  EdgeCompressor compressor_;
  std::map<std::pair<uint32_t, uint32_t>, Scratch<EdgeIndex>> kept_edges_;  // By hop and relation.
  std::vector<PendingRows> pending_;
  std::map<uint32_t, Scratch<Index>> uncached_nodes_;  // By type.
};

}  // namespace graphfeed
