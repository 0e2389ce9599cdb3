#include "graphfeed/partitioner/append/node_placement.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace graphfeed {
namespace {

// A partition has room while it is within this much of an even share of the type.
constexpr uint64_t kSlackPercent = 5;
constexpr Part kUnplaced = kMaxPartitions;

struct Neighbor {
  auto operator<=>(const Neighbor&) const = default;

  uint64_t node;  // A new node's number.
  uint64_t type;
  uint64_t number;  // The neighbour's number among all nodes.
};

class Placer {
 public:
  Placer(const PartitionBook& book, const std::vector<NewNodes>& nodes,
         const std::vector<EdgeChanges>& edges, Workspace& workspace)
      : book_(book), nodes_(nodes), edges_(edges), workspace_(workspace) {
    for (uint32_t type = 0; type < nodes.size(); ++type) {
      const NewNodes& own = nodes[type];
      parts_.push_back(own.assignment
                           ? read_assignment(*own.assignment, book.manifest().partition_count,
                                             book.schema().node_noun(type), workspace)
                           : workspace.allocate<Part>(own.count(), "the new nodes", kUnplaced));
    }
  }

  NodePlaces place(uint32_t type) {
    if (!nodes_[type].assignment) choose_partitions(type);
    const LargeVector<Part>& parts = parts_[type];
    NodePlaces places{&book_.node_ranges(type), book_.manifest().node_starts[type],
                      workspace_.allocate<NodeIndex>(parts.size(), "the new nodes"),
                      workspace_.allocate<uint64_t>(parts.size(), "the new nodes")};
    // As among the stored nodes, those with the most out-edges come first.
    const LargeVector<uint64_t> degrees = out_degrees(type);
    std::iota(places.in_order.begin(), places.in_order.end(), 0);
    std::ranges::sort(places.in_order, {},
                      [&](uint64_t node) { return std::tuple(parts[node], ~degrees[node], node); });
    for (uint64_t part = 0, placed = 0; part < book_.manifest().partition_count; ++part) {
      NodeIndex& end = places.starts[part + 1] = places.starts[part] + places.before->size(part);
      while (placed < parts.size() && parts[places.in_order[placed]] == part)
        places.of_new[places.in_order[placed++]] = end++;
    }
    return places;
  }

 private:
  LargeVector<uint64_t> out_degrees(uint32_t type) const {
    const uint64_t stored = nodes_[type].stored_count();
    auto degrees = workspace_.allocate<uint64_t>(nodes_[type].count(), "the new nodes");
    for (uint32_t relation = 0; relation < edges_.size(); ++relation) {
      if (book_.schema().relations[relation].source_type != type) continue;
      for (const uint64_t source : edges_[relation].sources) {
        if (source >= stored) ++degrees[source - stored];
      }
    }
    return degrees;
  }

  LargeVector<Neighbor> list_neighbors(uint32_t type) const {
    const uint64_t stored = nodes_[type].stored_count();
    LargeVector<Neighbor> all;
    const auto add = [&](const auto& own, uint32_t other_type, const auto& others) {
      workspace_.require(
          2 * sizeof(Neighbor) *
              std::ranges::count_if(own, [&](uint64_t node) { return node >= stored; }),
          "the new edges");
      for (size_t i = 0; i < own.size(); ++i) {
        if (own[i] >= stored) all.push_back({own[i] - stored, other_type, others[i]});
      }
    };
    for (uint32_t relation = 0; relation < edges_.size(); ++relation) {
      const RelationSchema& ends = book_.schema().relations[relation];
      const EdgeChanges& edges = edges_[relation];
      if (ends.source_type == type) add(edges.sources, ends.destination_type, edges.destinations);
      if (ends.destination_type == type) add(edges.destinations, ends.source_type, edges.sources);
    }
    std::ranges::sort(all);
    return all;
  }

  Part partition_of(const Neighbor& neighbor) const {
    const RangeMap& stored = book_.node_ranges(neighbor.type);
    return neighbor.number < stored.total()
               ? stored.partition_of(neighbor.number)
               : parts_[neighbor.type][neighbor.number - stored.total()];
  }

  void choose_partitions(uint32_t type) {
    const uint32_t count = book_.manifest().partition_count;
    if (count == 1) return void(std::ranges::fill(parts_[type], 0));
    const uint64_t total = nodes_[type].stored_count() + nodes_[type].count();
    const uint64_t room = divide_up(total + total * kSlackPercent / 100, count);
    std::vector<uint64_t> sizes;
    std::set<std::pair<uint64_t, Part>> by_size;
    for (uint32_t part = 0; part < count; ++part)
      by_size.emplace(sizes.emplace_back(book_.node_ranges(type).size(part)), part);

    const LargeVector<Neighbor> neighbors = list_neighbors(type);
    std::vector<uint64_t> votes(kUnplaced + 1);
    auto next = neighbors.begin();
    for (uint64_t node = 0; node < parts_[type].size(); ++node) {
      const auto first = next;
      Part best = by_size.begin()->second;
      for (; next != neighbors.end() && next->node == node; ++next) {
        const Part part = partition_of(*next);
        ++votes[part];
        if (part != kUnplaced && sizes[part] < room &&
            std::pair(votes[part], sizes[best]) > std::pair(votes[best], sizes[part]))
          best = part;
      }
      for (const Neighbor& neighbor : std::span(first, next)) votes[partition_of(neighbor)] = 0;
      parts_[type][node] = best;
      by_size.erase({sizes[best], best});
      by_size.emplace(++sizes[best], best);
    }
  }

  const PartitionBook& book_;
  const std::vector<NewNodes>& nodes_;
  const std::vector<EdgeChanges>& edges_;
  Workspace& workspace_;
  Assignment parts_;  // The new nodes' partitions.
};

}  // namespace

std::vector<NodePlaces> place_nodes(const PartitionBook& book, const std::vector<NewNodes>& nodes,
                                    const std::vector<EdgeChanges>& edges, Workspace& workspace) {
  Placer placer(book, nodes, edges, workspace);
  std::vector<NodePlaces> places;
  places.reserve(nodes.size());
  for (uint32_t type = 0; type < nodes.size(); ++type) places.push_back(placer.place(type));
  return places;
}

}  // namespace graphfeed
