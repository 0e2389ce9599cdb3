#include "graphfeed/partitioner/metis_assignment.h"

#include <metis.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/child_process.h"
#include "graphfeed/common/os/mapping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/forked_task.h"

namespace graphfeed {
namespace {

static_assert(std::is_same_v<idx_t, int32_t>);

void remove_repeats(MetisGraph& metis) {
  const auto nodes = static_cast<idx_t>(metis.offsets.size() - 1);
  std::vector<idx_t> last_seen_by(nodes, -1);
  idx_t kept = 0;
  for (idx_t node = 0; node < nodes; ++node) {
    for (idx_t i = std::exchange(metis.offsets[node], kept); i < metis.offsets[node + 1]; ++i) {
      const idx_t neighbor = metis.neighbors[i];
      if (std::exchange(last_seen_by[neighbor], node) != node) metis.neighbors[kept++] = neighbor;
    }
  }
  metis.offsets.back() = kept;
  metis.neighbors.resize(kept);
  metis.neighbors.shrink_to_fit();
}

MetisGraph make_metis_graph(const FlatGraph& graph, Workspace& workspace) {
  workspace.begin("preparing for METIS", 2 * graph.pair_count());
  MetisGraph metis{std::vector<idx_t>(graph.node_count() + 1)};
  graph.for_each_block(workspace, [&](auto pairs, uint32_t) {
    for (const auto [one, other] : pairs) {
      ++metis.offsets[one + 1];
      ++metis.offsets[other + 1];
    }
  });
  std::partial_sum(metis.offsets.begin(), metis.offsets.end(), metis.offsets.begin());
  metis.neighbors.resize(metis.offsets.back());
  std::vector<idx_t> next = metis.offsets;
  graph.for_each_block(workspace, [&](auto pairs, uint32_t) {
    for (const auto [one, other] : pairs) {
      metis.neighbors.at(next[one]++) = static_cast<idx_t>(other);
      metis.neighbors.at(next[other]++) = static_cast<idx_t>(one);
    }
  });
  remove_repeats(metis);
  return metis;
}

// METIS divides by each constraint's total, and sums it in 32 bits.
std::vector<idx_t> node_weights(std::span<const Load> loads) {
  Load total{};
  for (const Load& load : loads) add_to(total, load);
  std::vector<idx_t> weights;
  for (const Load& load : loads) {
    for (size_t i = 0; i < load.size(); ++i) {
      if (total[i] > 0)
        weights.push_back(static_cast<idx_t>(divide_up(load[i], total[i] / (1 << 30) + 1)));
    }
  }
  return weights;
}

}  // namespace

LargeVector<Part> run_metis(MetisGraph graph, std::span<const Load> loads, uint32_t parts,
                            uint64_t seed, Workspace& workspace) {
  workspace.begin("running METIS", 0);
  auto nodes = static_cast<idx_t>(loads.size());
  std::vector<idx_t> weights = node_weights(loads);
  auto constraints = static_cast<idx_t>(weights.size() / loads.size());
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  // METIS treats the seeds 0 and 1 alike.
  options[METIS_OPTION_SEED] = static_cast<idx_t>(seed % std::numeric_limits<idx_t>::max()) + 1;

  const UniqueFd file(memfd_create("graphfeed-assignment", MFD_CLOEXEC));
  const uint64_t bytes = nodes * sizeof(idx_t);
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0)
    fail_errno("cannot start METIS");
  const Mapping part_of = Mapping::shared(file, 0, bytes);
  const auto task = [&] {
    idx_t cut = 0;
    auto count = static_cast<idx_t>(parts);
    return METIS_OK - METIS_PartGraphKway(&nodes, &constraints, graph.offsets.data(),
                                          graph.neighbors.data(), weights.data(), nullptr,
                                          graph.weights.empty() ? nullptr : graph.weights.data(),
                                          &count, nullptr, nullptr, options.data(), &cut,
                                          reinterpret_cast<idx_t*>(part_of.data()));
  };
  const Ending ending{run_forked(task, [&] { workspace.advance(); })};
  if (ending.status() == METIS_OK - METIS_ERROR_MEMORY) {
    fail(ErrorCode::kResourceExhausted, "METIS ran out of memory; try the method \"stream\"");
  }
  if (ending.status() != 0) fail(ErrorCode::kOperatingSystem, "METIS {}", ending.text());
  return {part_of.values<idx_t>().begin(), part_of.values<idx_t>().end()};
}

// METIS keeps every coarsened graph, and without communities those are hardly smaller.
uint64_t metis_memory(uint64_t nodes, uint64_t links) { return 250 * nodes + 80 * links; }

std::optional<std::string> metis_obstacle(const FlatGraph& graph, uint64_t memory) {
  const uint64_t links = 2 * graph.pair_count();
  if (std::max(3 * graph.node_count(), links) > std::numeric_limits<idx_t>::max()) {
    return std::format("{} nodes and {} edges are too many for METIS's 32-bit indices",
                       graph.node_count(), graph.pair_count());
  }
  const uint64_t needed = metis_memory(graph.node_count(), links) + Workspace::kOverhead;
  if (needed <= memory) return std::nullopt;
  return std::format("METIS may need {}, and the memory bound is {}", format_bytes(needed),
                     format_bytes(memory));
}

LargeVector<Part> metis_assignment(const FlatGraph& graph, uint32_t parts, uint64_t seed,
                                   Workspace& workspace) {
  return run_metis(make_metis_graph(graph, workspace), graph.loads(workspace), parts, seed,
                   workspace);
}

}  // namespace graphfeed
