#include "graphfeed/partitioner/flat_graph.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

FlatGraph::FlatGraph(const RankedGraph& graph, const std::optional<std::string>& train_mask)
    : graph_(graph), masks_(graph.nodes.size()) {
  std::vector<std::string> valid;
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    const NodeTypeSchema& nodes = graph.schema.node_types[type];
    first_of_type_.push_back(first_of_type_.back() + nodes.count);
    for (uint32_t feature = 0; feature < nodes.features.size(); ++feature) {
      if (!nodes.features[feature].is_mask()) continue;
      valid.push_back(quote(nodes.features[feature].name));
      if (nodes.features[feature].name == train_mask)
        masks_[type] = &graph.nodes[type].features[feature];
    }
  }
  if (train_mask && std::ranges::count(masks_, nullptr) == std::ssize(masks_)) {
    refuse("the training mask {} is not a node feature with one bool a row (valid: {})",
           quote(*train_mask), join(valid));
  }
}

bool FlatGraph::was_given(uint32_t relation) const {
  return graph_.schema.relations[relation].reverse.value_or(relation) >= relation;
}

uint64_t FlatGraph::pair_count() const {
  uint64_t count = 0;
  for (uint32_t relation = 0; relation < graph_.edges.size(); ++relation) {
    if (was_given(relation)) count += graph_.edges[relation].sources.count();
  }
  return count;
}

LargeVector<Load> FlatGraph::loads(const Workspace& workspace) const {
  auto loads = workspace.allocate<Load>(node_count(), "the nodes' weights", {1, 0, 0});
  for (uint32_t type = 0; type < graph_.nodes.size(); ++type) {
    uint64_t node = first_of_type_[type];
    for (const uint64_t degree : graph_.nodes[type].in_degree) loads[node++][1] = degree;
  }
  std::vector<NodeRank> ranks;
  for (uint32_t type = 0; type < masks_.size(); ++type) {
    if (!masks_[type]) continue;
    graphfeed::for_each_block(masks_[type]->rows, [&](uint64_t first, const Array& block) {
      ranks.resize(block.rows());
      masks_[type]->ranks.read(first, ranks.size(), ranks.data());
      for (size_t i = 0; i < ranks.size(); ++i)
        loads[first_of_type_[type] + ranks[i]][2] = block.data[i] != std::byte{0};
    });
  }
  return loads;
}

LargeVector<uint64_t> FlatGraph::degrees(const Workspace& workspace) const {
  auto degrees = workspace.allocate<uint64_t>(node_count(), "the nodes' degrees");
  for (uint32_t type = 0; type < graph_.nodes.size(); ++type) {
    const RankedNodes& nodes = graph_.nodes[type];
    uint64_t* const own = degrees.data() + first_of_type_[type];
    std::ranges::copy(nodes.out_degree, own);
    // In-edges that have a reverse are already counted, as that reverse's out-edges.
    const bool has_others =
        std::ranges::any_of(graph_.schema.relations, [&](const RelationSchema& relation) {
          return relation.destination_type == type && !relation.reverse;
        });
    for (NodeRank rank = 0; has_others && rank < nodes.in_degree.size(); ++rank) {
      own[rank] += nodes.in_degree[rank] -
                   (nodes.reversed_in_degree.empty() ? 0 : nodes.reversed_in_degree[rank]);
    }
  }
  return degrees;
}

void FlatGraph::for_each_block(
    Workspace& workspace,
    const std::function<void(std::span<const Pair>, uint32_t weight)>& visit) const {
  std::vector<Pair> pairs;
  for (uint32_t relation = 0; relation < graph_.edges.size(); ++relation) {
    if (!was_given(relation)) continue;
    const RelationSchema& schema = graph_.schema.relations[relation];
    const uint64_t first_source = first_of_type_[schema.source_type];
    const uint64_t first_destination = first_of_type_[schema.destination_type];
    graph_.edges[relation].for_each_given_block(
        workspace, [&](uint64_t, auto sources, auto destinations) {
          pairs.resize(sources.size());
          size_t kept = 0;
          for (size_t i = 0; i < sources.size(); ++i) {
            pairs[kept] = {static_cast<Node>(first_source + sources[i]),
                           static_cast<Node>(first_destination + destinations[i])};
            kept += pairs[kept].one != pairs[kept].other;
          }
          visit(std::span(pairs).first(kept), schema.reverse ? 2 : 1);
        });
  }
}

Assignment FlatGraph::by_type(std::span<const Part> part_of, const Workspace& workspace) const {
  workspace.require(part_of.size_bytes(), "the assignment");
  Assignment assignment;
  for (size_t type = 0; type < graph_.nodes.size(); ++type)
    assignment.emplace_back(part_of.data() + first_of_type_[type],
                            part_of.data() + first_of_type_[type + 1]);
  return assignment;
}

}  // namespace graphfeed
