#pragma once

#include <map>
#include <vector>

#include "graphfeed/common/simd.h"
#include "graphfeed/sampler/batch/batch_nodes.h"
#include "graphfeed/sampler/batch/excluded_edges.h"
#include "graphfeed/sampler/rows/hot_nodes.h"
#include "graphfeed/sampler/rows/row_gather.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {

// What the stages of building a batch hand on to each other. Its memory is reused.
template <typename Index>
struct BatchDraft {
  explicit BatchDraft(const PartitionBook& graph)
      : book(graph), excluded(graph.schema().relations.size()) {
    for (const NodeTypeSchema& type : graph.schema().node_types) nodes.emplace_back(type.count);
  }

  void start(BatchWriter& slot, bool timed) {
    // An earlier draft's streamed stores must not land on top of this one's.
    stream_fence();
    writer = &slot;
    writer->restart();
    for (BatchNodes<Index>& type : nodes) type.start_batch(timed);
    for (auto& edges : excluded) edges.clear();
    seed_times.clear();
    selections.clear();
    selection_keys.clear();
  }

  // Notes a tensor of stored rows. They are gathered last, so `rows` must last till then.
  template <typename Row>
  void select(TensorKey key, ColumnKind kind, std::span<const Row> rows) {
    selections.push_back({{kind, key.owner, key.feature}, rows, nullptr});
    selection_keys.push_back(key);
  }

  // Known before the stored rows, which are most of a batch, have taken any memory.
  uint64_t final_size() const {
    std::vector<uint64_t> sizes;
    sizes.reserve(selections.size());
    for (const RowGather::Selection& selection : selections)
      sizes.push_back(
          saturating_multiply(selection.size(), book.column(selection.column).row_bytes));
    return writer->size_with(sizes);
  }

  // Of a type's features, only the rows that the trainer lacks are then gathered.
  void leave_out_hot_rows(uint32_t type, uint64_t hot_count) {
    const std::span<const Index> all = nodes[type].nodes();
    Scratch<Index>& others = uncached_nodes[type];
    others.resize(all.size());
    int64_t* places = writer->add_integers({TensorRole::kRowPlaces, type}, all.size());
    others.resize(HotNodes(book.node_ranges(type), hot_count).split(all, places, others.data()));
    for (size_t i = 0; i < selections.size(); ++i) {
      if (selection_keys[i].role == TensorRole::kFeature && selection_keys[i].owner == type)
        selections[i].rows = std::span<const Index>(others);
    }
  }

  void make_room_for_rows() {
    auto key = selection_keys.begin();
    for (RowGather::Selection& selection : selections)
      selection.out =
          writer->add(*key++, selection.size(), book.column(selection.column).row_bytes);
  }

  template <typename Values>
  void write(TensorKey key, const Values& values) {
    std::ranges::copy(values, writer->add_integers(key, values.size()));
  }

  void write_user_ids(TensorKey key, std::span<const Index> indexes) {
    const UserId* user_ids = book.ids(key.owner).user_ids().data();
    int64_t* out = writer->add_integers(key, indexes.size());
    for (size_t i = 0; i < indexes.size(); ++i) {
      if (i + kPrefetchDistance < indexes.size())
        prefetch(user_ids + indexes[i + kPrefetchDistance]);
      stream_store(out + i, user_ids[indexes[i]]);
    }
  }

  const PartitionBook& book;
  BatchWriter* writer = nullptr;
  std::vector<BatchNodes<Index>> nodes;        // By type.
  std::vector<ExcludedEdges<Index>> excluded;  // By relation.
  std::vector<int64_t> seed_times;             // By the seed's number. Empty without `time`.
  std::vector<RowGather::Selection> selections;
  std::vector<TensorKey> selection_keys;
  std::map<uint32_t, Scratch<Index>> uncached_nodes;  // By type.
  BatchCost cost;
};

}  // namespace graphfeed
