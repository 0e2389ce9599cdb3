#include "graphfeed/partitioner/edge_writer.h"

#include <future>
#include <limits>
#include <numeric>

#include "graphfeed/common/radix_sort.h"
#include "graphfeed/partition_book/range_map.h"
#include "graphfeed/partitioner/edge_indexes.h"
#include "graphfeed/partitioner/edge_merge.h"
#include "graphfeed/partitioner/feature_writer.h"
#include "graphfeed/partitioner/prefetched.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

// Calls `visit` as RankedEdges does, but with the neighbours first and the listed nodes second.
void for_each_block(const EdgesToWrite& given, Workspace& workspace,
                    const RankedEdges::Visit& visit) {
  given.edges.for_each_block(workspace, [&](uint64_t first, auto sources, auto destinations) {
    given.adjacency.is_out ? visit(first, destinations, sources)
                           : visit(first, sources, destinations);
  });
}

// `index_of` maps an edge's number to its index.
void write_features(FolderDraft& draft, const EdgesToWrite& given, const Rows& index_of) {
  const RankedEdges& edges = given.edges;
  for (uint32_t feature = 0; feature < edges.features.size(); ++feature) {
    const Rows& rows = edges.features[feature];
    write_edge_feature(draft, given.adjacency.relation, feature,
                       edges.mirrored ? edges.mirrored->spread(rows) : rows, index_of);
  }
}

// For a relation with far fewer edges than nodes, where a pass over the nodes would cost too much.
uint64_t write_few_edges(FolderDraft& draft, RelationLister& lister, const EdgesToWrite& given) {
  const Manifest& manifest = draft.manifest;
  const Adjacency adjacency = given.adjacency;
  const uint64_t count = manifest.schema.relations[adjacency.relation].count;
  auto edges = draft.workspace.allocate<NewEdge>(count, "the edges of a relation");
  for_each_block(given, draft.workspace, [&](uint64_t first, auto neighbors, auto nodes) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      edges[first + i] = {given.listed_nodes[nodes[i]], neighbors[i], given.edges.id_of(first + i),
                          given.neighbors[neighbors[i]], first + i};
    }
  });
  EdgeMerge merge(draft, adjacency, std::move(edges), {});
  merge.write(lister);
  if (adjacency.is_out) return 0;
  std::vector<EdgeIndex> index_of(count);
  const RangeMap homes(manifest.node_starts[manifest.listed_type(adjacency)]);
  const RangeMap origins(manifest.node_starts[manifest.neighbor_type(adjacency)]);
  uint64_t cut = 0;
  for (EdgeIndex index = 0; const NewEdge& edge : merge.added()) {
    index_of[edge.row] = index++;
    cut += homes.partition_of(edge.node) != origins.partition_of(edge.neighbor);
  }
  write_features(draft, given, make_array(DType::kInt64, std::move(index_of)));
  return cut;
}

// Writes one adjacency by an external sort. Word is wide enough for any node rank, index or ID of
// the relation, which for most graphs is 32 bits. Names are as for in-edges, so "destination" means
// the listed node.
template <typename Word>
class EdgeWriter {
 public:
  EdgeWriter(FolderDraft& draft, const EdgesToWrite& given)
      : draft_(draft),
        workspace_(draft.workspace),
        given_(given),
        adjacency_(given.adjacency),
        schema_(draft.manifest.schema.relations[adjacency_.relation]) {}

  uint64_t write(RelationLister& lister) {
    write_offsets(lister);
    RowScatter index_of_edge = sort_and_write();
    offsets_ = LargeVector<Word>();
    if (!adjacency_.is_out) write_features(draft_, given_, write_index(std::move(index_of_edge)));
    return cut_;
  }

 private:
  struct Edge {
    Word destination;  // A node index.
    Word source;       // A node rank.
    Word number;
  };

  const PartitionStarts& node_starts(uint32_t type) const {
    return draft_.manifest.node_starts[type];
  }

  std::string step(const char* verb) const {
    return std::format("{} the {}s{}", verb, draft_.manifest.schema.edge_noun(adjacency_.relation),
                       adjacency_.is_out ? " by source" : "");
  }

  // Copies indexes to Words, since half the bytes mean half the cache misses.
  LargeVector<Word> narrowed(std::span<const NodeIndex> indexes) const {
    auto words = workspace_.template allocate<Word>(indexes.size(), "the nodes' positions");
    std::ranges::copy(indexes, words.begin());
    return words;
  }

  void count_degrees() {
    const std::span<const NodeIndex> index_of = given_.listed_nodes;
    offsets_ = workspace_.template allocate<Word>(index_of.size() + 1, "the edges' offsets");
    const auto take = [&](const auto& degrees) {
      for (NodeRank rank = 0; rank < index_of.size(); ++rank)
        offsets_[index_of[rank] + 1] = degrees[rank];
    };
    if (!given_.degrees.empty()) return take(given_.degrees);
    auto degrees = workspace_.template allocate<Word>(index_of.size(), "the nodes' degrees");
    workspace_.begin(step("counting"), schema_.count);
    for_each_block(given_, workspace_,
                   [&](uint64_t, auto, auto nodes) { count_each(nodes, degrees.data()); });
    take(degrees);
  }

  void write_offsets(RelationLister& lister) {
    count_degrees();
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    const PartitionStarts& nodes = node_starts(draft_.manifest.listed_type(adjacency_));
    for (const NodeIndex first : nodes)
      draft_.manifest.starts_of(adjacency_).push_back(offsets_[first]);
    for (uint32_t part = 0; part + 1 < nodes.size(); ++part) {
      const auto for_each_list = [&](auto visit) {
        for (NodeIndex node = nodes[part]; node < nodes[part + 1]; ++node) {
          if (const Word degree = offsets_[node + 1] - offsets_[node])
            visit(node - nodes[part], degree);
        }
      };
      write_lists(draft_, adjacency_, part, for_each_list);
      for_each_list([&](uint64_t node, uint64_t) { lister.add(adjacency_, part, node); });
    }
  }

  void distribute(const RangeMap& runs, const LargeVector<Word>& index_of, Buckets& buckets) {
    workspace_.begin(step("sorting"), schema_.count);
    for_each_block(given_, workspace_, [&](uint64_t first, auto sources, auto destinations) {
      const auto index_at = [&](size_t i) { return &index_of[destinations[i]]; };
      for_each_prefetched(sources.size(), index_at, [&](size_t i) {
        buckets.add(
            runs.partition_of(*index_at(i)),
            Edge{*index_at(i), static_cast<Word>(sources[i]), static_cast<Word>(first + i)});
      });
    });
  }

  // `room` is twice the bucket's size. In the result, sources are indexes and no longer ranks.
  static std::span<const Edge> sort_bucket(const Buckets& buckets,
                                           const std::vector<uint64_t>& starts, size_t run,
                                           const LargeVector<Word>& index_of_source,
                                           std::span<Edge> room) {
    std::span<Edge> sorted = room.first(buckets.size(run));
    std::span<Edge> spare = room.last(sorted.size());
    buckets.read(run, sorted.data());
    // The edges arrived in order of ID, and both sorts are stable.
    radix_sort(sorted, spare, index_of_source.size() - 1,
               [](const Edge& edge) { return edge.source; });
    const auto index_at = [&](size_t i) { return &index_of_source[sorted[i].source]; };
    for_each_prefetched(sorted.size(), index_at,
                        [&](size_t i) { sorted[i].source = *index_at(i); });
    radix_sort(sorted, spare, starts[run + 1] - starts[run] - 1,
               [first = starts[run]](const Edge& edge) { return edge.destination - first; });
    return sorted;
  }

  // Returns each in-edge's index, by its number.
  RowScatter sort_and_write() {
    const uint64_t most =
        Buckets::fitting_size(workspace_, schema_.count + offsets_.size(), 4 * sizeof(Edge));
    const auto starts = cut_runs(
        offsets_.size() - 1,
        [&](NodeIndex node) { return offsets_[node + 1] - offsets_[node] + uint64_t{1}; }, most,
        most);
    Buckets buckets(workspace_, starts.size() - 1, sizeof(Edge), schema_.count);
    distribute(RangeMap(starts), narrowed(given_.listed_nodes), buckets);

    uint64_t largest = 0;
    for (size_t run = 0; run + 1 < starts.size(); ++run)
      largest = std::max(largest, buckets.size(run));
    auto room = workspace_.template allocate<Edge>(4 * largest,
                                                   "the edges of the node with the highest degree");
    const LargeVector<Word> index_of_source = narrowed(given_.neighbors);
    RowScatter index_of_edge(workspace_, adjacency_.is_out ? 0 : schema_.count, sizeof(Word));

    const PartitionStarts& edge_starts = draft_.manifest.starts_of(adjacency_);
    const uint32_t index_bytes = draft_.manifest.index_bytes;
    ArrayWriter sources(draft_, adjacency_.neighbors(), edge_starts, index_bytes);
    ArrayWriter ids(draft_, adjacency_.edge_ids(), edge_starts, sizeof(UserId));
    workspace_.begin(step("writing"), schema_.count);
    // One bucket is sorted while the one before is written.
    const size_t runs = largest > 0 ? starts.size() - 1 : 0;
    const auto start_sorting = [&](size_t run) {
      return std::async(std::launch::async, sort_bucket, std::cref(buckets), std::cref(starts), run,
                        std::cref(index_of_source),
                        std::span(room).subspan(run % 2 * 2 * largest, 2 * largest));
    };
    std::future<std::span<const Edge>> next;
    if (runs > 0) next = start_sorting(0);
    for (size_t run = 0; run < runs; ++run) {
      const std::span<const Edge> sorted = next.get();
      buckets.discard_before(run + 1);
      if (run + 1 < runs) next = start_sorting(run + 1);
      with_index_type(index_bytes, [&]<typename Index>(Index) {
        sources.append_each<Index>(sorted.size(), [&](size_t i) { return sorted[i].source; });
      });
      ids.append_each<UserId>(sorted.size(),
                              [&](size_t i) { return given_.edges.id_of(sorted[i].number); });
      workspace_.advance(sorted.size());
      if (adjacency_.is_out) continue;
      for_each_prefetched(
          sorted.size(), [&](size_t i) { return index_of_edge.place_if_held(sorted[i].number); },
          [&, first = offsets_[starts[run]]](size_t i) {
            const Word index = first + i;
            std::memcpy(index_of_edge.place(sorted[i].number), &index, sizeof(Word));
          });
      count_cut(sorted);
    }
    return index_of_edge;
  }

  void count_cut(std::span<const Edge> sorted) {
    const PartitionStarts& sources = node_starts(schema_.source_type);
    const PartitionStarts& destinations = node_starts(schema_.destination_type);
    uint64_t cut = 0;
    size_t part = 0;
    for (const Edge& edge : sorted) {
      while (edge.destination >= destinations[part + 1]) ++part;
      cut += edge.source - sources[part] >= sources[part + 1] - sources[part];
    }
    cut_ += cut;
  }

  // Writes the index by edge ID. Returns the edges' indexes, if the relation has features.
  Rows write_index(RowScatter index_of_edge) {
    workspace_.begin(step("indexing"), schema_.count);
    const auto write_all = [&](const ByteSink& keep) {
      write_edges_by_id<Word>(draft_, adjacency_.relation, [&](auto visit) {
        uint64_t number = 0;
        index_of_edge.drain([&](std::span<const std::byte> bytes) {
          const std::span indexes(reinterpret_cast<const Word*>(bytes.data()),
                                  bytes.size() / sizeof(Word));
          for (const Word index : indexes) visit(given_.edges.id_of(number++), index);
          keep(bytes);
          workspace_.advance(indexes.size());
        });
        // Free its memory for what is written next.
        [[maybe_unused]] const RowScatter spent = std::move(index_of_edge);
      });
    };
    if (given_.edges.features.empty()) {
      write_all([](auto) {});
      return {};
    }
    const DType dtype = *find_dtype(DTypeKind::kUnsigned, sizeof(Word));
    return cast(spool(workspace_, dtype, {static_cast<int64_t>(schema_.count)}, write_all),
                DType::kInt64);
  }

  FolderDraft& draft_;
  Workspace& workspace_;
  const EdgesToWrite& given_;
  const Adjacency adjacency_;
  const RelationSchema& schema_;
  LargeVector<Word> offsets_;  // By destination index, over all partitions.
  uint64_t cut_ = 0;
};

}  // namespace

uint64_t write_edges(FolderDraft& draft, RelationLister& lister, const EdgesToWrite& edges) {
  const RelationSchema& relation = draft.manifest.schema.relations[edges.adjacency.relation];
  // With this few edges, holding them all takes less memory than the nodes do.
  constexpr uint64_t kNodesPerEdge = 8;
  if (relation.count * kNodesPerEdge <= std::max(edges.listed_nodes.size(), edges.neighbors.size()))
    return write_few_edges(draft, lister, edges);
  const bool many = relation.id_count() > std::numeric_limits<uint32_t>::max();
  return with_index_type(
      many ? sizeof(uint64_t) : draft.manifest.index_bytes,
      [&]<typename Word>(Word) { return EdgeWriter<Word>(draft, edges).write(lister); });
}

}  // namespace graphfeed
