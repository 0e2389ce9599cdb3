#include "graphfeed/partitioner/dgl/inner_edges.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/damage.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed::dgl {
namespace {

constexpr uint64_t kBlockEdges = 65536;

// Call this before allocating memory for a count that only the JSON claims.
void check_room(const Rows& stored, Range inner, const char* noun) {
  if (stored.count() >= inner.size()) return;
  damaged("it has {} {}s, and the JSON gives this partition {}", stored.count(), noun,
          inner.size());
}

}  // namespace

InnerEdges::InnerEdges(const PartConfig& config, Workspace& workspace)
    : config_(config),
      workspace_(workspace),
      sources_(workspace.scratch_file()),
      destinations_(workspace.scratch_file()) {
  for (uint32_t type = 0; type < config.nodes.types(); ++type)
    first_keys_.push_back(first_keys_.back() + config.nodes.count(type));
}

LargeVector<InnerEdges::NodeKey> InnerEdges::read_keys(uint32_t part, const Rows& node_ids) const {
  const Range inner = config_.nodes.homogeneous(part);
  check_room(node_ids, inner, "node");
  auto keys = workspace_.load<NodeKey>(node_ids, "a partition's nodes");
  auto seen = workspace_.allocate<uint8_t>(inner.size(), "a partition's nodes");
  for (NodeKey& key : keys) {
    const uint64_t id = key;
    if (id >= config_.nodes.total())
      damaged("it has node {}, and the graph has {} nodes", id, config_.nodes.total());
    if (inner.holds(id) && std::exchange(seen[id - inner.start], 1))
      damaged("it has node {} twice", id);
    const IdRanges::TypedId typed = config_.nodes.to_per_type(id);
    key = first_keys_[typed.type] + typed.id;
  }
  if (const auto missing = std::ranges::find(seen, 0); missing != seen.end()) {
    damaged("it lacks node {}, which the JSON gives this partition",
            inner.start + (missing - seen.begin()));
  }
  return keys;
}

// An edge is inner if its destination is.
Rows InnerEdges::number_edges(uint32_t part, const LocalGraph& graph) const {
  const IdRanges& edges = config_.edges;
  if (!graph.edge_types && edges.types() > 1) damaged("its edges have neither IDs nor types");
  const Rows zeroes(DType::kInt64, graph.sources.shape, [](uint64_t, uint64_t count, auto* out) {
    std::memset(out, 0, count * sizeof(int64_t));
  });
  const auto node_ids = workspace_.load<uint64_t>(graph.node_ids, "a partition's nodes");
  const Range inner_nodes = config_.nodes.homogeneous(part);
  std::vector<Range> unused;
  unused.reserve(edges.types());
  for (uint32_t type = 0; type < edges.types(); ++type)
    unused.push_back(edges.homogeneous(part, type));

  workspace_.begin("numbering edges", graph.sources.count());
  return spool(workspace_, DType::kInt64, graph.sources.shape, [&](const ByteSink& sink) {
    std::vector<uint64_t> ids;
    const auto number = [&](uint64_t row, uint64_t destination, uint64_t type) {
      const bool inner = destination < node_ids.size() && inner_nodes.holds(node_ids[destination]);
      if (inner && (type >= unused.size() || unused[type].size() == 0))
        damaged("it has more edges of type {} than the JSON gives this partition", type);
      ids.push_back(inner ? unused[type].start++ : UINT64_MAX);
      if (ids.size() < kBlockEdges && row + 1 < zeroes.count()) return;
      sink(std::as_bytes(std::span(ids)));
      ids.clear();
    };
    for_each_row(workspace_, number, graph.destinations, graph.edge_types.value_or(zeroes));
  });
}

void InnerEdges::add(uint32_t part, const LocalGraph& graph) {
  const Range inner = config_.edges.homogeneous(part);
  check_room(graph.sources, inner, "edge");
  const Rows ids = graph.edge_ids ? *graph.edge_ids : number_edges(part, graph);
  const LargeVector<NodeKey> keys = read_keys(part, graph.node_ids);

  RowScatter by_id(workspace_, inner.size(), sizeof(Ends));
  uint64_t placed = 0;
  const auto place = [&](uint64_t, uint64_t id, uint64_t source, uint64_t destination) {
    if (!inner.holds(id)) return;
    if (std::max(source, destination) >= keys.size()) {
      damaged("edge {} has the local node {}, and there are {}", id, std::max(source, destination),
              keys.size());
    }
    const Ends ends{keys[source], keys[destination]};
    std::memcpy(by_id.place(id - inner.start), &ends, sizeof(ends));
    ++placed;
  };
  workspace_.begin(std::format("reading partition {}", part), ids.count() + inner.size());
  for_each_row(workspace_, place, ids, graph.sources, graph.destinations);
  // If there are no more edges than IDs, and append() finds no ID missing, no edge is repeated.
  if (placed > inner.size()) {
    damaged("it repeats an edge: it has {} with the {} IDs from {}", placed, inner.size(),
            inner.start);
  }
  by_id.drain([&](std::span<const std::byte> bytes) {
    append(part, {reinterpret_cast<const Ends*>(bytes.data()), bytes.size() / sizeof(Ends)});
  });
}

void InnerEdges::append(uint32_t part, std::span<const Ends> edges) {
  std::vector<uint64_t> sources;
  std::vector<uint64_t> destinations;
  while (!edges.empty()) {
    const uint32_t relation = config_.edges.to_per_type(appended_).type;
    const auto [source_type, destination_type] = config_.ends[relation];
    const uint64_t source_count = config_.nodes.count(source_type);
    const Range owned = config_.nodes.per_type(part, destination_type);
    const uint64_t left = config_.edges.homogeneous(part, relation).end - appended_;
    sources.resize(std::min({left, edges.size(), kBlockEdges}));
    destinations.resize(sources.size());
    for (size_t i = 0; i < sources.size(); ++i, ++appended_) {
      if (edges[i].source == 0)
        damaged("it lacks edge {}, which the JSON gives this partition", appended_);
      sources[i] = edges[i].source - first_keys_[source_type];
      destinations[i] = edges[i].destination - first_keys_[destination_type];
      if (sources[i] < source_count && owned.holds(destinations[i])) continue;
      damaged("edge {}, of the relation {}, {}", appended_, quote(config_.edges.names()[relation]),
              sources[i] < source_count ? "ends at a node of another type or partition"
                                        : "starts at a node of another type");
    }
    sources_->append(std::as_bytes(std::span(sources)));
    destinations_->append(std::as_bytes(std::span(destinations)));
    edges = edges.subspan(sources.size());
    workspace_.advance(sources.size());
  }
}

Rows InnerEdges::of_relation(const std::shared_ptr<ScratchFile>& file, uint32_t relation) const {
  std::vector<Rows> runs;
  for (uint32_t part = 0; part < config_.parts(); ++part) {
    const Range ids = config_.edges.homogeneous(part, relation);
    runs.push_back(rows_in(file, ids.start * sizeof(int64_t), DType::kInt64,
                           {static_cast<int64_t>(ids.size())}));
  }
  return concatenate(std::move(runs));
}

}  // namespace graphfeed::dgl
