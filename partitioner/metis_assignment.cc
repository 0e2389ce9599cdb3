#include "graphfeed/partitioner/metis_assignment.h"

#include <metis.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "graphfeed/common/child_process.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/mapping.h"
#include "graphfeed/partitioner/forked_task.h"

namespace graphfeed {
namespace {

// All node types as one undirected graph without loops or parallel edges, as METIS wants it.
struct MetisGraph {
  std::vector<idx_t> offsets;
  std::vector<idx_t> neighbors;
  std::vector<std::vector<idx_t>> constraints;  // A weight per node for each.
};

template <typename Visit>
void for_each_edge(const RankedGraph& graph, const std::vector<uint64_t>& first_of_type,
                   Visit visit) {
  for (size_t relation = 0; relation < graph.edges.size(); ++relation) {
    const uint64_t first_source = first_of_type[graph.schema.relations[relation].source_type];
    const uint64_t first_destination =
        first_of_type[graph.schema.relations[relation].destination_type];
    graph.edges[relation].for_each([&](uint64_t, NodeRank source, NodeRank destination) {
      visit(static_cast<idx_t>(first_source + source),
            static_cast<idx_t>(first_destination + destination));
    });
  }
}

void remove_loops_and_repeats(MetisGraph& metis) {
  const auto nodes = static_cast<idx_t>(metis.offsets.size() - 1);
  std::vector<idx_t> last_seen_by(nodes, -1);
  idx_t kept = 0;
  for (idx_t node = 0; node < nodes; ++node) {
    last_seen_by[node] = node;
    for (idx_t i = std::exchange(metis.offsets[node], kept); i < metis.offsets[node + 1]; ++i) {
      const idx_t neighbor = metis.neighbors[i];
      if (std::exchange(last_seen_by[neighbor], node) != node) metis.neighbors[kept++] = neighbor;
    }
  }
  metis.offsets.back() = kept;
  metis.neighbors.resize(kept);
  metis.neighbors.shrink_to_fit();
}

MetisGraph make_metis_graph(const RankedGraph& graph, const std::vector<uint64_t>& first_of_type) {
  const uint64_t nodes = first_of_type.back();
  uint64_t edges = 0;
  for (const RelationSchema& relation : graph.schema.relations) edges += relation.count;
  if (std::max(3 * nodes, 2 * edges) > std::numeric_limits<idx_t>::max()) {
    refuse(
        "{} nodes and {} edges are too many for METIS's {}-bit indices; use the method \"random\" "
        "or give an assignment",
        nodes, edges, IDXTYPEWIDTH);
  }

  MetisGraph metis{std::vector<idx_t>(nodes + 1), std::vector<idx_t>(2 * edges)};
  std::vector<idx_t> in_degree(nodes);
  for_each_edge(graph, first_of_type, [&](idx_t source, idx_t destination) {
    ++metis.offsets[source + 1];
    ++metis.offsets[destination + 1];
    ++in_degree[destination];
  });
  std::partial_sum(metis.offsets.begin(), metis.offsets.end(), metis.offsets.begin());
  std::vector<idx_t> next = metis.offsets;
  for_each_edge(graph, first_of_type, [&](idx_t source, idx_t destination) {
    metis.neighbors[next[source]++] = destination;
    metis.neighbors[next[destination]++] = source;
  });
  remove_loops_and_repeats(metis);
  metis.constraints.emplace_back(nodes, 1);
  metis.constraints.push_back(std::move(in_degree));
  return metis;
}

std::vector<idx_t> mask_weights(const RankedGraph& graph, const std::vector<const Array*>& masks) {
  std::vector<idx_t> weights;
  for (size_t type = 0; type < masks.size(); ++type) {
    const RankedNodes& nodes = graph.nodes[type];
    for (NodeRank rank = 0; rank < nodes.ids.size(); ++rank) {
      weights.push_back(masks[type] && masks[type]->data[nodes.row_of(rank)] != std::byte{0});
    }
  }
  return weights;
}

Mapping run_metis(MetisGraph& metis, idx_t parts, uint64_t seed, const InterruptCheck& check) {
  // METIS divides by each constraint's total.
  std::erase_if(metis.constraints,
                [](const auto& weights) { return std::ranges::max(weights) == 0; });
  auto nodes = static_cast<idx_t>(metis.offsets.size() - 1);
  auto constraint_count = static_cast<idx_t>(metis.constraints.size());
  std::vector<idx_t> weights;
  for (idx_t node = 0; node < nodes; ++node) {
    for (const auto& constraint : metis.constraints) weights.push_back(constraint[node]);
  }
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = static_cast<idx_t>(seed % std::numeric_limits<idx_t>::max());

  const UniqueFd file(memfd_create("graphfeed-assignment", MFD_CLOEXEC));
  const uint64_t bytes = nodes * sizeof(idx_t);
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0)
    fail_errno("cannot start METIS");
  Mapping part_of = Mapping::shared(file, 0, bytes);
  const auto task = [&] {
    idx_t cut = 0;
    return METIS_OK - METIS_PartGraphKway(&nodes, &constraint_count, metis.offsets.data(),
                                          metis.neighbors.data(), weights.data(), nullptr, nullptr,
                                          &parts, nullptr, nullptr, options.data(), &cut,
                                          reinterpret_cast<idx_t*>(part_of.data()));
  };
  const Ending ending{run_forked(task, check)};
  if (ending.status() == METIS_OK - METIS_ERROR_MEMORY) {
    fail(ErrorCode::kResourceExhausted, "METIS ran out of memory; try the method \"random\"");
  }
  if (ending.status() != 0) fail(ErrorCode::kSystem, "METIS {}", ending.text());
  return part_of;
}

}  // namespace

Assignment metis_assignment(const RankedGraph& graph, const std::vector<const Array*>& masks,
                            uint32_t parts, uint64_t seed, const InterruptCheck& check) {
  std::vector<uint64_t> first_of_type{0};
  for (const RankedNodes& nodes : graph.nodes) {
    first_of_type.push_back(first_of_type.back() + nodes.ids.size());
  }
  MetisGraph metis = make_metis_graph(graph, first_of_type);
  if (!masks.empty()) metis.constraints.push_back(mask_weights(graph, masks));
  check();

  const Mapping result = run_metis(metis, static_cast<idx_t>(parts), seed, check);
  const auto part_of = result.values<idx_t>();
  Assignment assignment;
  for (size_t type = 0; type < graph.nodes.size(); ++type) {
    assignment.emplace_back(part_of.data() + first_of_type[type],
                            part_of.data() + first_of_type[type + 1]);
  }
  return assignment;
}

}  // namespace graphfeed
