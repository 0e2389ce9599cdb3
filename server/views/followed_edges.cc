#include "graphfeed/server/views/followed_edges.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/kernels/scratch.h"
#include "graphfeed/sampler/rows/lookups.h"

namespace graphfeed {
namespace {

constexpr uint64_t kEdgesAtOnce = 1 << 20;

struct ForwardEdge {
  std::pair<NodeIndex, NodeIndex> ends;
  int64_t time;
  bool visible;
};

// Lists the forward edges whose sources, and so whose reverses, are held here, sorted by their
// ends.
Scratch<ForwardEdge> list_forward_edges(const Cluster& cluster, uint32_t relation,
                                        const ViewFeatures& all) {
  const PartitionBook& book = cluster.book();
  const ViewFeatures::Relation& features = all.relations[relation];
  const RelationSchema& schema = book.schema().relations[relation];
  Scratch<ForwardEdge> listed;
  std::vector<EdgeIndex> edges;
  const auto read = [&](std::optional<uint32_t> feature) {
    return feature ? gather_rows(cluster, {ColumnKind::kEdgeFeature, relation, *feature}, edges)
                   : Mapping();
  };
  for (uint64_t first = 0; first < schema.count; first += kEdgesAtOnce) {
    edges.resize(std::min(kEdgesAtOnce, schema.count - first));
    std::iota(edges.begin(), edges.end(), first);
    const auto [sources, destinations] = find_ends(cluster, relation, edges);
    const Mapping mask = read(features.mask);
    const Mapping times = read(features.time);
    for (size_t i = 0; i < edges.size(); ++i) {
      if (!book.holds(book.node_ranges(schema.source_type).partition_of(sources[i]))) continue;
      ForwardEdge& edge = listed.emplace_back(std::pair(sources[i], destinations[i]), 0,
                                              !features.mask || mask.data()[i] != std::byte{0});
      if (!features.time) continue;
      const FeatureSchema& time = schema.features[*features.time];
      // A NaN is rejected when the forward relation's view is built, unless its edge is hidden.
      edge.time =
          all.time_scale->read(time, times.data() + i * size_of(time.dtype)).value_or(INT64_MAX);
    }
  }
  std::ranges::stable_sort(listed, {}, &ForwardEdge::ends);
  return listed;
}

template <typename Index>
void follow_in_edges(NodeIndex node, const Candidates& list, std::span<ForwardEdge> forward,
                     FollowedEdges& followed) {
  const std::span sources(list.sources<Index>(), list.size);
  for (uint64_t start = 0, end = 0; start < sources.size(); start = end) {
    while (end < sources.size() && sources[end] == sources[start]) ++end;
    const std::span same = std::ranges::equal_range(
        forward, std::pair<NodeIndex, NodeIndex>(node, sources[start]), {}, &ForwardEdge::ends);
    // If the reverse has fewer edges, it may have been made from the visible edges only.
    if (end - start < same.size()) std::ranges::stable_partition(same, &ForwardEdge::visible);
    for (uint64_t i = start; i < end && !same.empty(); ++i) {
      const ForwardEdge& edge = same[std::min(i - start, same.size() - 1)];
      followed.visible[list.first + i] = edge.visible;
      followed.times[list.first + i] = edge.time;
    }
  }
}

}  // namespace

std::vector<FollowedEdges> follow_edges(const Cluster& cluster, const ViewFeatures& features,
                                        uint32_t relation) {
  const PartitionBook& book = cluster.book();
  const uint32_t leader = *features.relations[relation].follows;
  Scratch<ForwardEdge> forward = list_forward_edges(cluster, leader, features);
  const EdgeView stored(book);
  const RangeMap& nodes = book.node_ranges(book.schema().relations[relation].destination_type);
  std::vector<FollowedEdges> followed(book.manifest().partition_count);
  auto next = forward.begin();
  for (uint32_t part = 0; part < followed.size(); ++part) {
    if (!book.holds(part)) continue;
    const uint64_t count = book.edge_ranges(relation).size(part);
    followed[part] = {std::vector<uint8_t>(count, 1), std::vector<int64_t>(count, INT64_MIN)};
    for (NodeIndex node = nodes.start(part); node < nodes.start(part) + nodes.size(part); ++node) {
      const auto first = next;
      while (next != forward.end() && next->ends.first == node) ++next;
      with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
        follow_in_edges<Index>(node, edges_of(stored, {relation}, nodes, node), {first, next},
                               followed[part]);
      });
    }
  }
  return followed;
}

}  // namespace graphfeed
