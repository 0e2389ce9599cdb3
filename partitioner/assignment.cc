#include "graphfeed/partitioner/assignment.h"

#include <algorithm>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/random.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/metis_assignment.h"
#include "graphfeed/partitioner/stream/stream_assignment.h"

namespace graphfeed {
namespace {

Assignment given_assignment(const RankedGraph& graph, int64_t parts, const Workspace& workspace) {
  Assignment assignment;
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    const std::optional<NodeRows>& given = graph.nodes[type].assignment;
    const std::string noun = graph.schema.node_noun(type);
    if (!given)
      refuse("the {} assignment is missing; give one for every node type or for none", noun);
    assignment.push_back(read_assignment(*given, parts, noun, workspace));
  }
  return assignment;
}

PartitionMethod choose_method(const FlatGraph& flat, std::optional<PartitionMethod> asked,
                              const Workspace& workspace) {
  if (asked == PartitionMethod::kStream) return *asked;
  // If the user asked for METIS, only a memory bound that they gave can rule it out.
  const std::optional<std::string> obstacle = metis_obstacle(
      flat, asked && !workspace.bound_was_given() ? UINT64_MAX : workspace.memory_bound());
  if (asked && obstacle) refuse("{}; use the method \"stream\"", *obstacle);
  if (!asked) workspace.note(obstacle ? "method: stream, because " + *obstacle : "method: metis");
  return obstacle ? PartitionMethod::kStream : PartitionMethod::kMetis;
}

}  // namespace

LargeVector<Part> read_assignment(const NodeRows& given, int64_t parts, const std::string& noun,
                                  const Workspace& workspace) {
  const std::string what = "the " + noun + " assignment";
  auto part_of = workspace.allocate<Part>(given.rows.count(), what);
  std::vector<NodeRank> ranks;
  for_each_block(given.rows, [&](uint64_t first, const Array& block) {
    ranks.resize(block.rows());
    given.ranks.read(first, ranks.size(), ranks.data());
    const auto values = block.values<int64_t>();
    for (size_t i = 0; i < ranks.size(); ++i) {
      if (values[i] < 0 || values[i] >= parts) {
        refuse("{}: {} at {} is not a partition (valid: 0 to {})", what, values[i],
               given.rows.where(first + i), parts - 1);
      }
      part_of[ranks[i]] = static_cast<Part>(values[i]);
    }
  });
  return part_of;
}

Assignment random_assignment(const Schema& schema, uint64_t parts, uint64_t seed,
                             const Workspace& workspace) {
  Assignment assignment;
  uint64_t dealt = 0;
  for (const NodeTypeSchema& nodes : schema.node_types) {
    const Permutation shuffle(nodes.count, derive(seed, assignment.size()));
    auto& part_of =
        assignment.emplace_back(workspace.allocate<Part>(nodes.count, "the assignment"));
    for (NodeRank rank = 0; parts > 1 && rank < part_of.size(); ++rank) {
      part_of[rank] = (dealt + shuffle(rank)) % parts;
    }
    dealt += part_of.size();
  }
  return assignment;
}

Assignment assign_nodes(const RankedGraph& graph, const PartitionOptions& options,
                        Workspace& workspace) {
  const bool given = std::ranges::any_of(
      graph.nodes, [](const RankedNodes& nodes) { return nodes.assignment.has_value(); });
  if (given && options.method) refuse("give either a method or an assignment, not both");
  const bool cuts = !given && options.method != PartitionMethod::kRandom;
  if (options.train_mask && !cuts)
    refuse(R"(only the methods "metis" and "stream" balance a training mask)");
  if (given) return given_assignment(graph, options.parts, workspace);

  const FlatGraph flat(graph, options.train_mask);
  const auto parts = static_cast<uint32_t>(options.parts);
  if (!cuts || parts == 1 || flat.node_count() < kFewestNodesForMetis * parts)
    return random_assignment(graph.schema, parts, options.seed, workspace);
  const bool streams = choose_method(flat, options.method, workspace) == PartitionMethod::kStream;
  return flat.by_type(streams ? stream_assignment(flat, parts, options.seed, workspace)
                              : metis_assignment(flat, parts, options.seed, workspace),
                      workspace);
}

}  // namespace graphfeed
