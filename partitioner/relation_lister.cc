#include "graphfeed/partitioner/relation_lister.h"

#include <numeric>

#include "graphfeed/partition_book/names.h"
#include "graphfeed/partitioner/array_writer.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {

RelationLister::RelationLister(FolderDraft& draft)
    : draft_(draft), types_(draft.manifest.schema.node_types.size()) {
  const Schema& schema = draft.manifest.schema;
  for (uint32_t type = 0; type < types_.size(); ++type) {
    if (!draft.manifest.lists_relations(type)) continue;
    types_[type].counts = draft.workspace.allocate<uint64_t>(schema.node_types[type].count + 1,
                                                             "the nodes' relations");
    types_[type].file = draft.workspace.scratch_file();
  }
  for (const RelationSchema& relation : schema.relations)
    is_listed_.push_back(types_[relation.destination_type].file != nullptr);
}

void RelationLister::OfType::spill() {
  file->append(std::as_bytes(std::span(entries)));
  entries.clear();
}

void RelationLister::add_listed(Adjacency adjacency, uint32_t part, uint64_t node) {
  const uint32_t type = draft_.manifest.listed_type(adjacency);
  const NodeIndex index = draft_.manifest.node_starts[type][part] + node;
  OfType& own = types_[type];
  ++own.counts[index + 1];
  own.entries.push_back({index, adjacency.relation});
  if (own.entries.size() * sizeof(Entry) >= kMiB) own.spill();
}

void RelationLister::write(uint32_t type) {
  OfType own = std::exchange(types_[type], {});
  if (!own.file) return;
  own.spill();
  LargeVector<uint64_t>& offsets = own.counts;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const PartitionStarts& nodes = draft_.manifest.node_starts[type];
  std::vector<uint64_t> sizes;
  for (uint32_t part = 0; part < draft_.parts.size(); ++part) {
    const auto lists = std::span(offsets).subspan(nodes[part], nodes[part + 1] - nodes[part] + 1);
    ArrayWriter(draft_, array_names::relation_offsets(part, type), lists.size_bytes())
        .append_each<uint64_t>(lists.size(), [&](uint64_t i) { return lists[i] - lists[0]; });
    sizes.push_back(lists.back() - lists.front());
  }

  const uint64_t total = offsets.back();
  const Rows in_order = spool(
      draft_.workspace, DType::kUInt32, {static_cast<int64_t>(total)}, [&](const ByteSink& sink) {
        RowScatter scatter(draft_.workspace, total, sizeof(uint32_t));
        for_each_block(rows_in(own.file, 0, DType::kUInt64, {static_cast<int64_t>(total), 2}),
                       [&](uint64_t, const Array& block) {
                         for (const Entry& entry : block.values<Entry>()) {
                           const auto relation = static_cast<uint32_t>(entry.relation);
                           std::memcpy(scatter.place(offsets[entry.node]++), &relation,
                                       sizeof(relation));
                         }
                       });
        scatter.drain(sink);
      });
  for (uint64_t part = 0, first = 0; part < sizes.size(); first += sizes[part++]) {
    ArrayWriter(draft_, array_names::relations(part, type), sizes[part] * sizeof(uint32_t))
        .append(slice(in_order, first, sizes[part]));
  }
}

}  // namespace graphfeed
