#include "graphfeed/partitioner/edge_writer.h"

#include <future>
#include <limits>
#include <numeric>

#include "graphfeed/common/radix_sort.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/partition_book/range_map.h"
#include "graphfeed/partitioner/feature_writer.h"
#include "graphfeed/partitioner/prefetched.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

// Word holds any rank, index or ID of the relation. Most graphs need only half the bytes.
template <typename Word>
class EdgeWriter {
 public:
  EdgeWriter(FolderDraft& draft, uint32_t relation, const RankedEdges& edges)
      : draft_(draft),
        workspace_(draft.workspace),
        relation_(relation),
        schema_(draft.manifest.schema.relations[relation]),
        edges_(edges) {}

  uint64_t write(std::span<const NodeIndex> source_index,
                 std::span<const NodeIndex> destination_index) {
    write_offsets(destination_index);
    const Rows index_of = write_index(sort_and_write(source_index, destination_index));
    offsets_ = LargeVector<Word>();
    write_edge_features(draft_, relation_, edges_.features, index_of);
    return cut_;
  }

 private:
  struct Edge {
    Word destination;  // An index.
    Word source;       // A rank.
    Word id;
  };

  const PartitionStarts& node_starts(uint32_t type) const {
    return draft_.manifest.node_starts[type];
  }

  std::string step(const char* verb) const {
    return std::string(verb) + " the " + draft_.manifest.schema.edge_noun(relation_) + "s";
  }

  // Half the bytes make for half the cache misses.
  LargeVector<Word> narrowed(std::span<const NodeIndex> indexes) const {
    auto words = workspace_.template allocate<Word>(indexes.size(), "the nodes' positions");
    std::ranges::copy(indexes, words.begin());
    return words;
  }

  void write_offsets(std::span<const NodeIndex> index_of) {
    offsets_ = workspace_.template allocate<Word>(index_of.size() + 1, "the edges' offsets");
    for (NodeRank rank = 0; rank < index_of.size(); ++rank)
      offsets_[index_of[rank] + 1] = edges_.in_degree[rank];
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());

    const PartitionStarts& nodes = node_starts(schema_.destination_type);
    PartitionStarts& starts = draft_.manifest.edge_starts.emplace_back();
    for (const NodeIndex first : nodes) starts.push_back(offsets_[first]);
    for (uint32_t part = 0; part + 1 < nodes.size(); ++part) {
      const uint64_t count = nodes[part + 1] - nodes[part] + 1;
      ArrayWriter(draft_, part, file_names::offsets(part, relation_), count * sizeof(uint64_t))
          .append_each<uint64_t>(
              count, [&](uint64_t i) { return offsets_[nodes[part] + i] - starts[part]; });
    }
  }

  void distribute(const RangeMap& runs, const LargeVector<Word>& index_of, Buckets& buckets) {
    workspace_.begin(step("sorting"), schema_.count);
    edges_.for_each_block(workspace_, [&](uint64_t first, auto sources, auto destinations) {
      const auto index_at = [&](size_t i) { return &index_of[destinations[i]]; };
      for_each_prefetched(sources.size(), index_at, [&](size_t i) {
        buckets.add(
            runs.partition_of(*index_at(i)),
            Edge{*index_at(i), static_cast<Word>(sources[i]), static_cast<Word>(first + i)});
      });
    });
  }

  // `room` holds the bucket twice. The result has sources as indexes.
  static std::span<const Edge> sort_bucket(const Buckets& buckets,
                                           const std::vector<uint64_t>& starts, size_t run,
                                           const LargeVector<Word>& index_of_source,
                                           std::span<Edge> room) {
    std::span<Edge> sorted = room.first(buckets.size(run));
    std::span<Edge> spare = room.last(sorted.size());
    buckets.read(run, sorted.data());
    // They came in order of ID, and both sorts are stable.
    radix_sort(sorted, spare, index_of_source.size() - 1,
               [](const Edge& edge) { return edge.source; });
    const auto index_at = [&](size_t i) { return &index_of_source[sorted[i].source]; };
    for_each_prefetched(sorted.size(), index_at,
                        [&](size_t i) { sorted[i].source = *index_at(i); });
    radix_sort(sorted, spare, starts[run + 1] - starts[run] - 1,
               [first = starts[run]](const Edge& edge) { return edge.destination - first; });
    return sorted;
  }

  // Returns each edge's index, by ID.
  RowScatter sort_and_write(std::span<const NodeIndex> source_index,
                            std::span<const NodeIndex> destination_index) {
    const uint64_t most =
        Buckets::fitting_size(workspace_, schema_.count + offsets_.size(), 4 * sizeof(Edge));
    const auto starts = cut_runs(
        offsets_.size() - 1,
        [&](NodeIndex node) { return offsets_[node + 1] - offsets_[node] + uint64_t{1}; }, most,
        most);
    Buckets buckets(workspace_, starts.size() - 1, sizeof(Edge), schema_.count);
    distribute(RangeMap(starts), narrowed(destination_index), buckets);

    uint64_t largest = 0;
    for (size_t run = 0; run + 1 < starts.size(); ++run)
      largest = std::max(largest, buckets.size(run));
    auto room =
        workspace_.template allocate<Edge>(4 * largest, "the in-edges of the node that has most");
    const LargeVector<Word> index_of_source = narrowed(source_index);
    RowScatter index_of_edge(workspace_, schema_.count, sizeof(Word));

    const PartitionStarts& edge_starts = draft_.manifest.edge_starts[relation_];
    const uint32_t index_bytes = draft_.manifest.index_bytes;
    ArrayWriter sources(draft_, {ColumnKind::kEdgeSource, relation_}, edge_starts, index_bytes);
    ArrayWriter ids(draft_, {ColumnKind::kEdgeId, relation_}, edge_starts, sizeof(UserId));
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
      if (run + 1 < runs) next = start_sorting(run + 1);
      with_index_type(index_bytes, [&]<typename Index>(Index) {
        sources.append_each<Index>(sorted.size(), [&](size_t i) { return sorted[i].source; });
      });
      ids.append_each<UserId>(sorted.size(), [&](size_t i) { return sorted[i].id; });
      for_each_prefetched(
          sorted.size(), [&](size_t i) { return index_of_edge.place_if_held(sorted[i].id); },
          [&, first = offsets_[starts[run]]](size_t i) {
            const Word index = first + i;
            std::memcpy(index_of_edge.place(sorted[i].id), &index, sizeof(Word));
          });
      count_cut(sorted);
      workspace_.advance(sorted.size());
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

  // Also returns the indexes, if a feature needs them.
  Rows write_index(RowScatter index_of_edge) {
    workspace_.begin(step("indexing"), schema_.count);
    ArrayWriter out(draft_, {ColumnKind::kEdgeIndex, relation_},
                    edge_id_starts(schema_.count, draft_.manifest.partition_count),
                    sizeof(EdgeIndex));
    const auto write_all = [&](const ByteSink& keep) {
      index_of_edge.drain([&](std::span<const std::byte> bytes) {
        const auto* indexes = reinterpret_cast<const Word*>(bytes.data());
        out.append_each<EdgeIndex>(bytes.size() / sizeof(Word),
                                   [&](size_t i) { return indexes[i]; });
        keep(bytes);
        workspace_.advance(bytes.size() / sizeof(Word));
      });
    };
    if (edges_.features.empty()) {
      write_all([](auto) {});
      return {};
    }
    const DType dtype = *find_dtype(DTypeKind::kUnsigned, sizeof(Word));
    return cast(spool(workspace_, dtype, {static_cast<int64_t>(schema_.count)}, write_all),
                DType::kInt64);
  }

  FolderDraft& draft_;
  Workspace& workspace_;
  uint32_t relation_;
  const RelationSchema& schema_;
  const RankedEdges& edges_;
  LargeVector<Word> offsets_;  // By destination index, over all partitions.
  uint64_t cut_ = 0;
};

}  // namespace

uint64_t write_edges(FolderDraft& draft, uint32_t relation, const RankedEdges& edges,
                     std::span<const NodeIndex> source_index,
                     std::span<const NodeIndex> destination_index) {
  const bool many =
      draft.manifest.schema.relations[relation].count > std::numeric_limits<uint32_t>::max();
  return with_index_type(
      many ? sizeof(uint64_t) : draft.manifest.index_bytes, [&]<typename Word>(Word) {
        return EdgeWriter<Word>(draft, relation, edges).write(source_index, destination_index);
      });
}

}  // namespace graphfeed
