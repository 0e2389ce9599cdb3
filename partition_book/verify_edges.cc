#include <algorithm>
#include <format>

#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/shards.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {
namespace {

void verify_offsets(const PartitionBook& book, const std::string& array,
                    std::span<const uint64_t> offsets, uint64_t total) {
  if (offsets.front() != 0 || offsets.back() != total) {
    book.fail_damaged(array, std::format("it runs from {} to {}, and should from 0 to {}",
                                         offsets.front(), offsets.back(), total));
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    book.fail_damaged(array,
                      std::format("entry {} is below the one before", fall - offsets.begin()));
  }
}

void verify_order(const PartitionBook& book, Adjacency adjacency, uint32_t part) {
  const auto node_ids = book.ids(book.manifest().neighbor_type(adjacency)).user_ids();
  const auto edge_ids = shard_of<UserId>(book, adjacency.edge_ids(), part);
  const auto fail_at = [&](uint64_t edge, ColumnId column, const char* order) {
    fail_disagreement(book, array_names::column(part, column),
                      array_names::offsets(part, adjacency),
                      std::format("at entry {}, a node's {}-edges are not in order of {} ID", edge,
                                  adjacency.is_out ? "out" : "in", order));
  };
  with_neighbors(book, adjacency, part, [&](auto neighbors) {
    book.lists(adjacency, part).for_each([&](uint64_t, EdgeLists::Run run) {
      for (uint64_t edge = run.first + 1; edge < run.end; ++edge) {
        if (node_ids[neighbors[edge]] < node_ids[neighbors[edge - 1]])
          fail_at(edge, adjacency.neighbors(), adjacency.is_out ? "destination" : "source");
        if (neighbors[edge] == neighbors[edge - 1] && edge_ids[edge] < edge_ids[edge - 1])
          fail_at(edge, adjacency.edge_ids(), "edge");
      }
    });
  });
}

void verify_places(const PartitionBook& book, ColumnId feature, uint32_t part) {
  const Column& column = book.column(feature);
  if (column.places.empty() || !column.places[part].of_edges) return;
  const std::span places(column.places[part].of_edges, column.ranges->size(part));
  const std::string array = array_names::row_places(part, feature);
  verify_below(book, array, places, column.stored_rows(part));
  std::vector<bool> taken(column.stored_rows(part));
  for (const uint64_t place : places) {
    if (taken[place]) book.fail_damaged(array, std::format("{} comes twice", place));
    taken[place] = true;
  }
}

}  // namespace

void verify_adjacency(const PartitionBook& book, Adjacency adjacency, uint32_t part) {
  const EdgeLists& lists = book.lists(adjacency, part);
  verify_offsets(book, array_names::offsets(part, adjacency), lists.offsets,
                 book.column(adjacency.neighbors()).ranges->size(part));
  if (!lists.nodes.is_intact())
    book.fail_damaged(array_names::listed_nodes(part, adjacency), "its nodes do not rise");
  with_neighbors(book, adjacency, part, [&](auto neighbors) {
    verify_below(book, array_names::column(part, adjacency.neighbors()), neighbors,
                 book.node_ranges(book.manifest().neighbor_type(adjacency)).total());
  });
}

void verify_edges(const PartitionBook& book, uint32_t relation) {
  const std::vector<Adjacency> adjacencies = book.manifest().adjacencies_of(relation);
  for (const uint32_t part : book.held()) {
    for (const Adjacency adjacency : adjacencies) verify_adjacency(book, adjacency, part);
  }
  // Check the in-edges' order first, so that a fault in them is not blamed on the out-edges.
  const bool has_out_edges = book.schema().relations[relation].out_edges;
  for (size_t i = 0; has_out_edges && i < book.held().size(); ++i)
    verify_order(book, {relation}, book.held()[i]);
  verify_edge_ids(book, relation);
  for (const uint32_t part : book.held()) {
    verify_order(book, {relation, has_out_edges}, part);
    for (uint32_t i = 0; i < book.schema().relations[relation].features.size(); ++i)
      verify_places(book, {ColumnKind::kEdgeFeature, relation, i}, part);
  }
}

void verify_relation_lists(const PartitionBook& book, uint32_t type) {
  if (!book.lists_relations(type)) return;
  for (const uint32_t part : book.held()) {
    const auto [offsets, relations] = book.relation_lists(type, part);
    const std::string offsets_name = array_names::relation_offsets(part, type);
    verify_offsets(book, offsets_name, offsets, relations.size());
    const auto fail_at = [&](uint64_t node) {
      fail_disagreement(book, array_names::relations(part, type), offsets_name,
                        std::format("list {} is not of the relations that have edges there", node));
    };
    std::vector<uint64_t> next(offsets.begin(), offsets.end() - 1);
    for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation) {
      if (book.schema().relations[relation].destination_type != type) continue;
      book.lists({relation}, part).for_each([&](uint64_t node, EdgeLists::Run) {
        if (next[node] == offsets[node + 1] || relations[next[node]] != relation) fail_at(node);
        ++next[node];
      });
    }
    for (uint64_t node = 0; node < next.size(); ++node) {
      if (next[node] != offsets[node + 1]) fail_at(node);
    }
  }
}

}  // namespace graphfeed
