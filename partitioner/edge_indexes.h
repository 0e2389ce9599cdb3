#pragma once

#include "graphfeed/partition_book/edge_lists.h"
#include "graphfeed/partition_book/ids.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/range_map.h"
#include "graphfeed/partitioner/array_writer.h"
#include "graphfeed/partitioner/buckets.h"

// Writes the arrays by which a partition's edges are found: by node, and by ID. Each `for_each`
// argument takes a callback and passes it the values. It may be called several times.
namespace graphfeed {

// Writes a SortedSet. `for_each` gives the members in ascending order.
template <typename ForEach>
void write_set(FolderDraft& draft, const std::string& array, SortedSet::Shape shape,
               ForEach for_each) {
  ArrayWriter out(draft, array, shape.bytes());
  if (shape.bytes() == 0) return;
  out.append_produced<uint64_t>([&](auto put) {
    uint64_t buckets = 0;
    uint64_t rank = 0;
    for_each([&](uint64_t member) {
      for (; buckets <= member >> shape.shift; ++buckets) put(rank);
      ++rank;
    });
    for (; buckets < shape.directory_entries(); ++buckets) put(rank);
  });
  out.append_produced<uint16_t>(for_each);
}

// Writes the EdgeLists. `for_each` gives each node of the partition that has edges, in order, with
// its degree.
template <typename ForEach>
void write_lists(FolderDraft& draft, Adjacency adjacency, uint32_t part, ForEach for_each) {
  const PartitionStarts& starts = draft.manifest.node_starts[draft.manifest.listed_type(adjacency)];
  const uint64_t nodes = starts[part + 1] - starts[part];
  uint64_t with_edges = 0;
  for_each([&](uint64_t, uint64_t) { ++with_edges; });
  const bool all = with_edges > 0 && EdgeLists::lists_all(with_edges, nodes);
  const uint64_t lists = all ? nodes : with_edges;
  write_set(draft, array_names::listed_nodes(part, adjacency), {nodes, lists},
            [&](auto put) { for_each([&](uint64_t node, uint64_t) { put(node); }); });
  ArrayWriter out(draft, array_names::offsets(part, adjacency),
                  lists == 0 ? 0 : (lists + 1) * sizeof(uint64_t));
  if (lists == 0) return;
  out.append_produced<uint64_t>([&](auto put) {
    uint64_t written = 0;
    uint64_t edges = 0;
    for_each([&](uint64_t node, uint64_t degree) {
      for (const uint64_t end = all ? node + 1 : written + 1; written < end; ++written) put(edges);
      edges += degree;
    });
    for (; written <= lists; ++written) put(edges);
  });
}

inline uint64_t edges_in(const FolderDraft& draft, uint32_t relation, uint32_t part) {
  const PartitionStarts& starts = draft.manifest.edge_starts[relation];
  return starts[part + 1] - starts[part];
}

// `for_each` gives the IDs of the partition's edges, in ascending order.
template <typename ForEach>
void write_edge_id_set(FolderDraft& draft, uint32_t relation, uint32_t part, ForEach for_each) {
  write_set(draft, array_names::edge_id_set(part, relation),
            {draft.manifest.schema.relations[relation].id_count(), edges_in(draft, relation, part)},
            for_each);
}

// `for_each` gives the edges' positions within the partition, in order of ID.
template <typename ForEach>
void write_edge_positions(FolderDraft& draft, uint32_t relation, uint32_t part, ForEach for_each) {
  const uint64_t count = edges_in(draft, relation, part);
  with_index_type(EdgesById::position_bytes(count), [&]<typename Position>(Position) {
    ArrayWriter(draft, array_names::edges_by_id(part, relation), count * sizeof(Position))
        .append_produced<Position>(for_each);
  });
}

// Writes the ID set and the positions for every partition. `for_each` is called once, and gives
// each edge's ID and index, in order of ID. `Word` must be wide enough for both.
template <typename Word, typename ForEach>
void write_edges_by_id(FolderDraft& draft, uint32_t relation, ForEach for_each) {
  const RelationSchema& schema = draft.manifest.schema.relations[relation];
  if (draft.parts.size() == 1 && schema.removed == 0) {
    return write_edge_positions(draft, relation, 0, [&](auto put) {
      for_each([&](uint64_t, EdgeIndex edge) { put(edge); });
    });
  }
  struct Entry {
    Word id;
    Word position;
  };
  const RangeMap ranges(draft.manifest.edge_starts[relation]);
  Buckets by_partition(draft.workspace, draft.parts.size(), sizeof(Entry), schema.count);
  for_each([&](uint64_t id, EdgeIndex edge) {
    const uint32_t part = ranges.partition_of(edge);
    by_partition.add(part,
                     Entry{static_cast<Word>(id), static_cast<Word>(edge - ranges.start(part))});
  });
  for (uint32_t part = 0; part < draft.parts.size(); ++part) {
    const auto each = [&](Word Entry::* field) {
      return [&, field](auto put) {
        by_partition.for_each_run(part, [&](std::span<const std::byte> run) {
          const auto* entries = reinterpret_cast<const Entry*>(run.data());
          for (size_t i = 0; i < run.size() / sizeof(Entry); ++i) put(entries[i].*field);
        });
      };
    };
    write_edge_id_set(draft, relation, part, each(&Entry::id));
    write_edge_positions(draft, relation, part, each(&Entry::position));
  }
}

}  // namespace graphfeed
