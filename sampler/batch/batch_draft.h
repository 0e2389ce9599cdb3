#pragma once

#include <map>
#include <vector>

#include "graphfeed/common/simd.h"
#include "graphfeed/sampler/batch/batch_nodes.h"
#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/batch/excluded_edges.h"
#include "graphfeed/sampler/batch/pending_rows.h"
#include "graphfeed/sampler/cluster/hop_sampler.h"
#include "graphfeed/sampler/kernels/compression.h"
#include "graphfeed/sampler/rows/row_gather.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {

// A batch while it is built: seeds, then an expansion, then the stored rows. Its memory is reused.
template <typename Index>
class BatchDraft {
 public:
  explicit BatchDraft(const Cluster& cluster);

  // All four must last until the next call.
  void start(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
             BatchWriter& writer);
  const LoaderPlan& plan() const { return *plan_; }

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
  // Notes a tensor for each of the owner's features that has this role. They are gathered last, so
  // `rows` must last till then.
  void select_features(TensorKey key, RowGather::Rows rows);

  // An expansion is made of these.
  PickRule pick_rule(uint32_t hop, uint32_t relation, int64_t fanout) const;
  // The rule's destinations from position `first` on, with their times and exclusions.
  Frontier<Index> frontier(const PickRule& rule, int64_t first);
  // Wherever the nodes live. A relation has at most one frontier. Valid until the next call.
  std::vector<const Picks<Index>*> pick(std::span<const Frontier<Index>> frontiers);
  // Call it once for each hop and relation. The sources become nodes of the batch.
  void add_edges(uint32_t hop, uint32_t relation, int64_t first, const Picks<Index>& picks);
  // Call it after the seeds, too.
  void end_hop();
  int64_t node_count(uint32_t type, uint32_t after_hops) const { return counts_[type][after_hops]; }

  // Writes the nodes' tensors, and returns the size that the batch will have. That is known before
  // the stored rows, which are most of it, have taken any memory.
  uint64_t end_expansion();
  // What is left to gather. Rows that the trainer caches are left out.
  std::span<const PendingRows> list_pending_rows();

  const PartitionBook& book;
  std::vector<BatchNodes<Index>> nodes;        // By type.
  std::vector<ExcludedEdges<Index>> excluded;  // By relation.
  std::vector<int64_t> seed_times;             // By the seed's number. Empty without `time`.
  BatchCost cost;

 private:
  void compress_hop(uint32_t hop);
  void leave_out_hot_rows(uint32_t type, uint64_t hot_count);

  const Cluster& cluster_;
  const LoaderPlan* plan_ = nullptr;
  const EdgeView* view_ = nullptr;
  const BatchSeeds* seeds_ = nullptr;
  BatchWriter* writer_ = nullptr;
  HopSampler<Index> hop_sampler_;
  std::vector<std::vector<int64_t>> counts_;  // By type: its nodes after the seeds and each hop.
  std::vector<Scratch<int64_t>> node_times_;  // By type: the time of each node's seed.
  Scratch<uint32_t> edge_seeds_;
  std::vector<EdgeCompressor::Edges> hop_edges_;  // By relation, of the hop in hand.
  EdgeCompressor compressor_;
  std::map<std::pair<uint32_t, uint32_t>, Scratch<EdgeIndex>> kept_edges_;  // By hop and relation.
  std::vector<PendingRows> pending_;
  std::map<uint32_t, Scratch<Index>> uncached_nodes_;  // By type.
};

}  // namespace graphfeed
