#include "graphfeed/partitioner/append/node_arrays.h"

#include <algorithm>
#include <ranges>

#include "graphfeed/partition_book/names.h"
#include "graphfeed/partitioner/append/sharing.h"

namespace graphfeed {
namespace {

// Merges the stored and the new nodes in order, and passes `put` their numbers among all nodes.
// `stored_at` takes a rank, and `comes_after` a stored node's rank and a new node's number.
void merge_orders(const NewNodes& nodes, auto stored_at, auto comes_after, auto put) {
  const uint64_t stored = nodes.stored_count();
  uint64_t rank = 0;
  for (uint64_t node = 0; node < nodes.count(); ++node) {
    const auto rest = std::views::iota(rank, stored);
    const uint64_t end =
        rank + (std::ranges::partition_point(
                    rest, [&](uint64_t other) { return !comes_after(other, node); }) -
                rest.begin());
    for (; rank < end; ++rank) put(stored_at(rank));
    put(stored + node);
  }
  for (; rank < stored; ++rank) put(stored_at(rank));
}

void write_ids(FolderDraft& draft, const PartitionBook& book, uint32_t type, const NewNodes& nodes,
               const NodePlaces& places) {
  const IdMap& stored = book.ids(type);
  const uint64_t count = places.starts.back();
  ArrayWriter ids(draft, array_names::node_ids(type), count * sizeof(UserId));
  const uint64_t* next = places.in_order.data();
  for (const uint32_t part : book.held()) {
    ids.append(std::as_bytes(
        stored.user_ids().subspan(places.before->start(part), places.before->size(part))));
    ids.append_each<UserId>(places.added_to(part), [&](size_t) { return nodes.id(*next++); });
  }
  with_index_type(draft.manifest.index_bytes, [&]<typename Index>(Index) {
    ArrayWriter(draft, array_names::nodes_by_id(type), count * sizeof(Index))
        .append_produced<Index>([&](auto put) {
          merge_orders(
              nodes, [&](uint64_t rank) { return stored.index_at_rank(rank); },
              [&](uint64_t rank, uint64_t node) {
                return stored.user_ids()[stored.index_at_rank(rank)] > nodes.id(node);
              },
              [&](uint64_t number) { put(places.index_of(number)); });
        });
  });
}

void write_strings(FolderDraft& draft, const PartitionBook& book, uint32_t type,
                   const NewNodes& nodes) {
  const uint64_t before = book.arrays().all().at(array_names::strings(type)).size();
  uint64_t end = before;
  extend_array(draft, book, array_names::string_offsets(type), nodes.count() * sizeof(uint64_t))
      .append_each<uint64_t>(nodes.count(),
                             [&](uint64_t node) { return end += nodes.string(node).size(); });
  ArrayWriter text = extend_array(draft, book, array_names::strings(type), end - before);
  for (uint64_t node = 0; node < nodes.count(); ++node)
    text.append(std::as_bytes(std::span(nodes.string(node))));

  const StringIds& stored = book.string_ids(type);
  const auto comes_after = [&](uint64_t rank, uint64_t node) {
    return stored.decode(stored.id_at_rank(rank)) > nodes.string(node);
  };
  NodeTypeSchema& schema = draft.manifest.schema.node_types[type];
  schema.unsorted_strings |= stored.count() > 0 && comes_after(stored.count() - 1, 0);
  if (!schema.unsorted_strings) return;
  ArrayWriter(draft, array_names::string_order(type), schema.count * sizeof(UserId))
      .append_produced<UserId>([&](auto put) {
        merge_orders(
            nodes, [&](uint64_t rank) { return stored.id_at_rank(rank); }, comes_after, put);
      });
}

}  // namespace

void write_node_arrays(FolderDraft& draft, const PartitionBook& book, uint32_t type,
                       const NewNodes& nodes, const NodePlaces& places) {
  write_ids(draft, book, type, nodes, places);
  if (book.schema().node_types[type].string_ids) write_strings(draft, book, type, nodes);
}

}  // namespace graphfeed
