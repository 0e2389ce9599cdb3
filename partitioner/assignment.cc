#include "graphfeed/partitioner/assignment.h"

#include <algorithm>
#include <utility>

#include "graphfeed/common/random.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/integers.h"
#include "graphfeed/partitioner/metis_assignment.h"

namespace graphfeed {
namespace {

// With fewer nodes a part than this, METIS has nothing to cut and prints complaints.
constexpr uint64_t kFewestNodesForMetis = 4;

Assignment given_assignment(const RankedGraph& graph, int64_t parts) {
  Assignment assignment;
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    const RankedNodes& nodes = graph.nodes[type];
    const std::string what = "the " + graph.schema.node_noun(type) + " assignment";
    if (!nodes.assignment) refuse("{} is missing; give one for every node type or for none", what);
    if (nodes.assignment->rows() != nodes.ids.size()) {
      refuse("{} has {} rows for {} nodes", what, nodes.assignment->rows(), nodes.ids.size());
    }
    std::vector<uint32_t>& part_of = assignment.emplace_back();
    with_integers(*nodes.assignment, what, [&](auto values) {
      for (NodeRank rank = 0; rank < values.size(); ++rank) {
        const auto part = +values[nodes.row_of(rank)];
        if (std::cmp_less(part, 0) || std::cmp_greater_equal(part, parts)) {
          refuse("{}: {} at row {} is not a partition (valid: 0 to {})", what, part,
                 nodes.row_of(rank), parts - 1);
        }
        part_of.push_back(static_cast<uint32_t>(part));
      }
    });
  }
  return assignment;
}

// Deals shuffled nodes to the partitions in turn, so each type and the whole are even.
Assignment random_assignment(const RankedGraph& graph, uint64_t parts, uint64_t seed) {
  Assignment assignment;
  uint64_t dealt = 0;
  for (const RankedNodes& nodes : graph.nodes) {
    const Permutation shuffle(nodes.ids.size(), derive(seed, assignment.size()));
    std::vector<uint32_t>& part_of = assignment.emplace_back(nodes.ids.size());
    for (NodeRank rank = 0; parts > 1 && rank < part_of.size(); ++rank) {
      part_of[rank] = (dealt + shuffle(rank)) % parts;
    }
    dealt += part_of.size();
  }
  return assignment;
}

std::vector<const Array*> find_masks(const RankedGraph& graph, const std::string& name) {
  std::vector<const Array*> masks(graph.nodes.size());
  std::vector<std::string> valid;
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    const auto& features = graph.schema.node_types[type].features;
    for (uint32_t feature = 0; feature < features.size(); ++feature) {
      if (!features[feature].is_mask()) continue;
      valid.push_back(quote(features[feature].name));
      if (features[feature].name == name) masks[type] = &graph.nodes[type].features[feature];
    }
  }
  if (std::ranges::count(masks, nullptr) == std::ssize(masks)) {
    refuse("the training mask {} is not a node feature with one bool a row (valid: {})",
           quote(name), join(valid));
  }
  return masks;
}

}  // namespace

Assignment assign_nodes(const RankedGraph& graph, const PartitionOptions& options,
                        const InterruptCheck& check) {
  const bool given = std::ranges::any_of(
      graph.nodes, [](const RankedNodes& nodes) { return nodes.assignment.has_value(); });
  if (given && options.method) refuse("give either a method or an assignment, not both");
  const bool metis = !given && options.method != PartitionMethod::kRandom;
  if (options.train_mask && !metis) refuse("only the method \"metis\" balances a training mask");
  if (given) return given_assignment(graph, options.parts);

  std::vector<const Array*> masks;
  if (options.train_mask) masks = find_masks(graph, *options.train_mask);
  const auto parts = static_cast<uint32_t>(options.parts);
  uint64_t nodes = 0;
  for (const NodeTypeSchema& type : graph.schema.node_types) nodes += type.count;
  if (!metis || parts == 1 || nodes < kFewestNodesForMetis * parts) {
    return random_assignment(graph, parts, options.seed);
  }
  return metis_assignment(graph, masks, parts, options.seed, check);
}

}  // namespace graphfeed
