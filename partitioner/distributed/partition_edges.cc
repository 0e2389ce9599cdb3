#include "graphfeed/partitioner/distributed/partition_edges.h"

#include <numeric>

#include "graphfeed/common/error.h"
#include "graphfeed/common/radix_sort.h"
#include "graphfeed/common/random.h"
#include "graphfeed/partitioner/edge_indexes.h"
#include "graphfeed/partitioner/feature_writer.h"
#include "graphfeed/partitioner/prefetched.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed::distributed {
namespace {

// Bucket boundaries come from a sample of the edges, so a hub's edges may span several buckets.
// Word is wide enough for any node rank, edge number or edge ID.
template <typename Word>
class PartitionEdgeWriter {
 public:
  PartitionEdgeWriter(FolderDraft& draft, PartitionEdges given,
                      const std::vector<PlacedNodes>& types, PartitionReport& report)
      : draft_(draft),
        workspace_(draft.workspace),
        given_(std::move(given)),
        adjacency_(given_.adjacency),
        count_(given_.ids.count()),
        nodes_(types[draft.manifest.listed_type(adjacency_)]),
        neighbors_(types[draft.manifest.neighbor_type(adjacency_)]),
        report_(report) {}

  void write(RelationLister& lister) {
    draft_.manifest.starts_of(adjacency_) = {0, count_};
    report_.edges[adjacency_.number()] = count_;
    if (count_ == 0) return;
    survey(lister);
    RowScatter position_of = sort_and_write();
    if (!adjacency_.is_out) write_index_and_features(std::move(position_of));
  }

 private:
  struct Edge {
    auto operator<=>(const Edge&) const = default;

    Word node;      // Within the partition.
    Word neighbor;  // A node rank.
    Word number;    // The edge's row.
    Word id;
  };
  static constexpr uint64_t kBlock = 16384;
  static constexpr uint64_t kSamplesForABucket = 32;

  // `visit` also gets the node's rank.
  template <typename Visit>
  void for_each_edge(Visit visit) {
    std::vector<uint64_t> nodes(kBlock);
    std::vector<uint64_t> neighbors(kBlock);
    std::vector<uint64_t> ids(kBlock);
    for (uint64_t first = 0; first < count_; first += kBlock) {
      const uint64_t size = std::min(kBlock, count_ - first);
      given_.nodes.read(first, size, nodes.data());
      given_.neighbors.read(first, size, neighbors.data());
      given_.ids.read(first, size, ids.data());
      const auto index_at = [&](size_t i) { return &nodes_.index_of[nodes[i]]; };
      for_each_prefetched(size, index_at, [&](size_t i) {
        visit(Edge{static_cast<Word>(*index_at(i) - nodes_.first), static_cast<Word>(neighbors[i]),
                   static_cast<Word>(first + i), static_cast<Word>(ids[i])},
              nodes[i]);
      });
      workspace_.advance(size);
    }
  }

  // Writes the offsets, and chooses where the buckets start.
  void survey(RelationLister& lister) {
    // Aim for half of what fits, since buckets chosen from a sample are uneven.
    const uint64_t size = divide_up(Buckets::fitting_size(workspace_, count_, 2 * sizeof(Edge)), 2);
    const uint64_t chance = UINT64_MAX / divide_up(size, kSamplesForABucket);
    auto degrees = workspace_.template allocate<Word>(nodes_.count, "the nodes' degrees");
    std::vector<Edge> sample;
    uint64_t digest = 0;
    uint64_t least_id = 0;
    for_each_edge([&](const Edge& edge, uint64_t rank) {
      if (edge.node >= nodes_.count || edge.id < std::exchange(least_id, edge.id + uint64_t{1}))
        fail(ErrorCode::kInternal, "an edge has come twice, or to the wrong partition");
      ++degrees[edge.node];
      const uint64_t hash = derive(derive(rank, edge.neighbor), edge.id);
      digest += hash;
      if (hash <= chance) sample.push_back(edge);
    });
    if (!adjacency_.is_out) report_.digests[adjacency_.relation] = digest;

    const auto for_each_list = [&](auto visit) {
      for (uint64_t node = 0; node < degrees.size(); ++node) {
        if (degrees[node] > 0) visit(node, degrees[node]);
      }
    };
    write_lists(draft_, adjacency_, 0, for_each_list);
    for_each_list([&](uint64_t node, uint64_t) { lister.add(adjacency_, 0, node); });

    std::ranges::sort(sample);
    for (size_t i = kSamplesForABucket; i < sample.size(); i += kSamplesForABucket)
      cuts_.push_back(sample[i]);
  }

  void distribute(Buckets& buckets) {
    auto cuts_before = workspace_.template allocate<uint32_t>(nodes_.count + 1, "the nodes' order");
    for (const Edge& cut : cuts_) ++cuts_before[cut.node + 1];
    std::partial_sum(cuts_before.begin(), cuts_before.end(), cuts_before.begin());
    for_each_edge([&](const Edge& edge, uint64_t) {
      const auto after = std::upper_bound(cuts_.begin() + cuts_before[edge.node],
                                          cuts_.begin() + cuts_before[edge.node + 1], edge);
      buckets.add(after - cuts_.begin(), edge);
    });
  }

  // The edges arrived in order of ID, and both sorts are stable.
  std::span<const Edge> sort_bucket(const Buckets& buckets, size_t bucket, std::span<Edge> room) {
    std::span<Edge> sorted = room.first(buckets.size(bucket));
    std::span<Edge> spare = room.last(sorted.size());
    buckets.read(bucket, sorted.data());
    radix_sort(sorted, spare, neighbors_.index_of.size() - 1,
               [](const Edge& edge) { return edge.neighbor; });
    const uint64_t first = bucket == 0 ? 0 : cuts_[bucket - 1].node;
    const uint64_t last = bucket == cuts_.size() ? nodes_.count - 1 : cuts_[bucket].node;
    radix_sort(sorted, spare, last - first,
               [first](const Edge& edge) { return edge.node - first; });
    const auto index_at = [&](size_t i) { return &neighbors_.index_of[sorted[i].neighbor]; };
    for_each_prefetched(sorted.size(), index_at,
                        [&](size_t i) { sorted[i].neighbor = *index_at(i); });
    return sorted;
  }

  // Returns each in-edge's position, by its number.
  RowScatter sort_and_write() {
    Buckets buckets(workspace_, cuts_.size() + 1, sizeof(Edge), count_);
    distribute(buckets);
    given_.nodes = given_.neighbors = Rows();  // Frees disk and page cache for the output.
    uint64_t largest = 0;
    for (size_t bucket = 0; bucket <= cuts_.size(); ++bucket)
      largest = std::max(largest, buckets.size(bucket));
    auto room = workspace_.template allocate<Edge>(2 * largest, "a share of the edges");
    RowScatter position_of(workspace_, adjacency_.is_out ? 0 : count_, sizeof(Word));

    const uint32_t index_bytes = draft_.manifest.index_bytes;
    ArrayWriter neighbors(draft_, adjacency_.neighbors(), {0, count_}, index_bytes);
    ArrayWriter ids(draft_, adjacency_.edge_ids(), {0, count_}, sizeof(UserId));
    Word position = 0;
    for (size_t bucket = 0; bucket <= cuts_.size(); ++bucket) {
      buckets.discard_before(bucket);
      const std::span<const Edge> sorted = sort_bucket(buckets, bucket, room);
      with_index_type(index_bytes, [&]<typename Index>(Index) {
        neighbors.append_each<Index>(sorted.size(), [&](size_t i) { return sorted[i].neighbor; });
      });
      ids.append_each<UserId>(sorted.size(), [&](size_t i) { return sorted[i].id; });
      if (adjacency_.is_out) continue;
      const auto place = [&](size_t i) { return position_of.place_if_held(sorted[i].number); };
      for_each_prefetched(sorted.size(), place, [&](size_t i) {
        std::memcpy(position_of.place(sorted[i].number), &position, sizeof(Word));
        ++position;
      });
      report_.cut_edges += std::ranges::count_if(
          sorted, [&](const Edge& edge) { return !neighbors_.is_own(edge.neighbor); });
    }
    return position_of;
  }

  void write_index_and_features(RowScatter position_of) {
    const uint32_t relation = adjacency_.relation;
    write_edge_id_set(draft_, relation, 0, [&](auto put) {
      for_each_block(given_.ids, [&](uint64_t, const Array& block) {
        for (const uint64_t id : block.values<uint64_t>()) put(id);
      });
    });
    const auto write_positions = [&](const ByteSink& keep) {
      write_edge_positions(draft_, relation, 0, [&](auto put) {
        // The temporary frees its memory for what is written next.
        RowScatter(std::move(position_of)).drain([&](std::span<const std::byte> bytes) {
          const auto* const positions = reinterpret_cast<const Word*>(bytes.data());
          for (size_t i = 0; i < bytes.size() / sizeof(Word); ++i) put(positions[i]);
          keep(bytes);
        });
      });
    };
    if (given_.features.empty()) return write_positions([](auto) {});
    const Rows positions = spool(workspace_, *find_dtype(DTypeKind::kUnsigned, sizeof(Word)),
                                 given_.ids.shape, write_positions);
    for (uint32_t feature = 0; feature < given_.features.size(); ++feature) {
      write_edge_feature(draft_, relation, feature, given_.features[feature],
                         cast(positions, DType::kInt64));
    }
  }

  FolderDraft& draft_;
  Workspace& workspace_;
  PartitionEdges given_;
  const Adjacency adjacency_;
  const uint64_t count_;
  const PlacedNodes& nodes_;
  const PlacedNodes& neighbors_;
  PartitionReport& report_;
  std::vector<Edge> cuts_;  // The least edge of each bucket after the first.
};

}  // namespace

void write_partition_edges(FolderDraft& draft, RelationLister& lister, PartitionEdges edges,
                           const std::vector<PlacedNodes>& types, PartitionReport& report) {
  const bool many = draft.manifest.schema.relations[edges.adjacency.relation].count > UINT32_MAX;
  with_index_type(many ? sizeof(uint64_t) : draft.manifest.index_bytes, [&]<typename Word>(Word) {
    PartitionEdgeWriter<Word>(draft, std::move(edges), types, report).write(lister);
  });
}

}  // namespace graphfeed::distributed
