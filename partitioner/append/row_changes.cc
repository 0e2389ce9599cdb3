#include "graphfeed/partitioner/append/row_changes.h"

#include <algorithm>
#include <cstring>

#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/partitioner/append/sharing.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

// An edge feature smaller than this is rewritten, which saves the mappings of another piece.
constexpr uint64_t kLeastKeptBytes = kMiB;

// Copies runs of rows, however short, with few reads. Each run starts after the one before.
class RunCopier {
 public:
  explicit RunCopier(Rows rows) : rows_(std::move(rows)), row_bytes_(rows_.row_bytes()) {}

  void copy(uint64_t first, uint64_t count, ArrayWriter& out) {
    for (const uint64_t end = first + count; first < end;) {
      if (first >= end_) {
        start_ = first;
        end_ = std::min(first + divide_up(kMiB, row_bytes_), rows_.count());
        block_.resize((end_ - start_) * row_bytes_);
        rows_.read(start_, end_ - start_, block_.data());
      }
      const uint64_t taken = std::min(end, end_) - first;
      out.append(std::span(block_).subspan((first - start_) * row_bytes_, taken * row_bytes_));
      first += taken;
    }
  }

  void copy_next(uint64_t count, ArrayWriter& out) {
    copy(std::exchange(next_, next_ + count), count, out);
  }

 private:
  Rows rows_;
  uint64_t row_bytes_;
  std::vector<std::byte> block_;
  uint64_t start_ = 0;
  uint64_t end_ = 0;
  uint64_t next_ = 0;
};

// One stored feature, with its patch, and the new rows in storage order.
class FeatureRows {
 public:
  FeatureRows(const PartitionBook& book, ColumnId id, const Patches& patches, Rows added)
      : added(std::move(added)),
        book_(book),
        id_(id),
        column_(book.column(id)),
        patch_(patches.contains(id) ? &patches.at(id) : nullptr) {}

  bool is_patched_in(uint32_t part) const {
    return patch_ && first_patched(column_.ranges->start(part)) <
                         first_patched(column_.ranges->start(part + 1));
  }

  // The partition's stored rows with the patch applied, in the order of its nodes or edges.
  RunCopier stored_in(uint32_t part) const {
    verify_checksum(book_, array_names::column(part, id_));
    if (!column_.places.empty()) verify_checksum(book_, array_names::row_places(part, id_));
    const uint64_t start = column_.ranges->start(part);
    return RunCopier({DType::kUInt8,
                      {static_cast<int64_t>(column_.ranges->size(part)),
                       static_cast<int64_t>(column_.row_bytes)},
                      [this, start](uint64_t first, uint64_t count, std::byte* out) {
                        read(start + first, count, out);
                      }});
  }

  RunCopier added;

 private:
  uint64_t first_patched(uint64_t index) const {
    return std::ranges::lower_bound(patch_->indexes, index) - patch_->indexes.begin();
  }

  void read(uint64_t first, uint64_t count, std::byte* out) const {
    const uint64_t bytes = column_.row_bytes;
    const uint64_t together = column_.places.empty() ? count : 1;
    for (uint64_t i = 0; i < count; i += together)
      std::memcpy(out + i * bytes, column_.row(first + i), together * bytes);
    if (!patch_) return;
    const uint64_t from = first_patched(first);
    const uint64_t patched = first_patched(first + count) - from;
    std::vector<std::byte> rows(patched * bytes);
    patch_->rows.read(from, patched, rows.data());
    for (uint64_t i = 0; i < patched; ++i)
      std::memcpy(out + (patch_->indexes[from + i] - first) * bytes, &rows[i * bytes], bytes);
  }

  const PartitionBook& book_;
  ColumnId id_;
  const Column& column_;
  const Patch* patch_;
};

// Inverts the permutation number_at(0), ..., number_at(count - 1).
Rows positions_of(uint64_t count, auto number_at) {
  std::vector<int64_t> positions(count);
  for (uint64_t i = 0; i < count; ++i) positions[number_at(i)] = static_cast<int64_t>(i);
  return make_array(DType::kInt64, std::move(positions));
}

// Writes each edge's place among the feature's rows, so that the stored rows need not move.
void add_places(FolderDraft& draft, const PartitionBook& book, ColumnId id, uint32_t part,
                const Splice& splice) {
  const Column& column = book.column(id);
  const std::string array = array_names::row_places(part, id);
  verify_checksum(book, array);
  const uint64_t start = column.ranges->start(part);
  const uint64_t count = column.ranges->size(part) + splice.added.size() - splice.removed.size();
  ArrayWriter(draft, array, count * sizeof(uint64_t)).append_produced<uint64_t>([&](auto put) {
    uint64_t next = column.stored_rows(part);
    for (const auto& [first, kept, added] : splice.steps) {
      for (uint64_t i = 0; i < kept; ++i) put(column.place_of(part, start + first + i));
      for (uint64_t i = 0; i < added; ++i) put(next++);
    }
  });
}

}  // namespace

void write_node_rows(FolderDraft& draft, const PartitionBook& book, uint32_t type,
                     const NewNodes& nodes, const NodePlaces& places, const Patches& patches) {
  const std::vector<FeatureSchema>& features = book.schema().node_types[type].features;
  const Rows positions =
      positions_of(nodes.count(), [&](uint64_t i) { return places.in_order[i]; });
  const auto position_of = draft.workspace.load<int64_t>(positions, "the new nodes");
  for (uint32_t feature = 0; feature < features.size(); ++feature) {
    const ColumnId id{ColumnKind::kNodeFeature, type, feature};
    const uint64_t row_bytes = book.column(id).row_bytes;
    if (row_bytes == 0 || (nodes.count() == 0 && !patches.contains(id))) continue;
    draft.workspace.begin("writing the feature " + quote(features[feature].name), nodes.count());
    Rows added;
    if (nodes.count() > 0) {
      const auto& [rows, ranks] = nodes.features[feature];
      added = scatter(draft.workspace, rows,
                      map_integers(ranks, [&](NodeRank rank) { return position_of[rank]; }),
                      nodes.count());
    }
    FeatureRows rows(book, id, patches, added);
    for (const uint32_t part : book.held()) {
      const std::string array = array_names::column(part, id);
      const uint64_t count = places.added_to(part);
      const uint64_t again = rows.is_patched_in(part) ? places.before->size(part) : 0;
      ArrayWriter out = again > 0 ? ArrayWriter(draft, array, (again + count) * row_bytes)
                                  : extend_array(draft, book, array, count * row_bytes);
      if (again > 0) rows.stored_in(part).copy_next(again, out);
      rows.added.copy_next(count, out);
    }
  }
}

void write_edge_rows(FolderDraft& draft, const PartitionBook& book, uint32_t relation,
                     const EdgeChanges& edges, const EdgeMerge& merge, const Patches& patches) {
  const std::vector<FeatureSchema>& features = book.schema().relations[relation].features;
  if (features.empty()) return;
  const uint64_t added = merge.added().size();
  const Rows positions = positions_of(added, [&](uint64_t i) { return merge.added()[i].row; });
  for (uint32_t feature = 0; feature < features.size(); ++feature) {
    const ColumnId id{ColumnKind::kEdgeFeature, relation, feature};
    const Column& column = book.column(id);
    if (column.row_bytes == 0 || (edges.is_empty() && !patches.contains(id))) continue;
    draft.workspace.begin("writing the feature " + quote(features[feature].name), added);
    FeatureRows rows(
        book, id, patches,
        added == 0 ? Rows() : scatter(draft.workspace, edges.features[feature], positions, added));
    for (const uint32_t part : book.held()) {
      const Splice& splice = merge.splice(part);
      if (splice.changes_nothing() && !rows.is_patched_in(part)) continue;
      const std::string array = array_names::column(part, id);
      const uint64_t kept = column.ranges->size(part) - splice.removed.size();
      // Extend the stored rows if possible, but rewrite them once most belong to removed edges.
      if (column.row_bytes > kLongestMovedRow && kept * column.row_bytes >= kLeastKeptBytes &&
          2 * kept >= column.stored_rows(part) && !rows.is_patched_in(part)) {
        ArrayWriter out = extend_array(draft, book, array, splice.added.size() * column.row_bytes);
        rows.added.copy_next(splice.added.size(), out);
        add_places(draft, book, id, part, splice);
        continue;
      }
      RunCopier stored = rows.stored_in(part);
      ArrayWriter out(draft, array, (kept + splice.added.size()) * column.row_bytes);
      for (const Splice::Step& step : splice.steps) {
        stored.copy(step.first, step.kept, out);
        rows.added.copy_next(step.added, out);
      }
      draft.forget(array_names::row_places(part, id));
    }
  }
}

}  // namespace graphfeed
