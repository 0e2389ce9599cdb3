#include "graphfeed/partitioner/folder_writer.h"

#include <algorithm>
#include <format>
#include <limits>
#include <numeric>

#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/partitioner/array_file.h"

namespace graphfeed {
namespace {

struct NodeOrder {
  std::vector<NodeRank> rank_at;    // By index.
  std::vector<NodeIndex> index_of;  // By rank.
  PartitionStarts starts;
};

// Within a partition, nodes with the most out-edges come first. They are the ones that batches
// keep meeting, and together they share cache lines and pages.
NodeOrder order_nodes(const RankedGraph& graph, uint32_t type, const std::vector<uint32_t>& part_of,
                      uint32_t parts) {
  std::vector<uint64_t> out_degree(part_of.size());
  for (size_t relation = 0; relation < graph.edges.size(); ++relation) {
    if (graph.schema.relations[relation].source_type != type) continue;
    graph.edges[relation].for_each(
        [&](uint64_t, NodeRank source, NodeRank) { ++out_degree[source]; });
  }
  NodeOrder order{std::vector<NodeRank>(part_of.size()), std::vector<NodeIndex>(part_of.size()),
                  PartitionStarts(parts + 1)};
  std::iota(order.rank_at.begin(), order.rank_at.end(), 0);
  std::ranges::sort(order.rank_at, [&](NodeRank a, NodeRank b) {
    return std::tie(part_of[a], out_degree[b], a) < std::tie(part_of[b], out_degree[a], b);
  });
  for (NodeIndex index = 0; index < part_of.size(); ++index)
    order.index_of[order.rank_at[index]] = index;
  for (const uint32_t part : part_of) ++order.starts[part + 1];
  std::partial_sum(order.starts.begin(), order.starts.end(), order.starts.begin());
  return order;
}

struct InEdge {
  NodeRank source;
  uint64_t id;

  auto operator<=>(const InEdge&) const = default;
};

// A relation's edges by destination index, then by the source's ID, then by edge ID. Within a
// destination that order does not depend on the partitioning, and so neither do the draws.
struct EdgeOrder {
  std::vector<EdgeIndex> offsets;
  std::vector<InEdge> edges;
};

EdgeOrder order_edges(const RankedEdges& edges, const NodeOrder& destinations,
                      const InterruptCheck& check) {
  constexpr uint64_t kItemsPerCheck = 1 << 16;
  EdgeOrder order{std::vector<EdgeIndex>(destinations.index_of.size() + 1)};
  std::vector<EdgeIndex> next(destinations.index_of.size());  // By rank.
  edges.for_each([&](uint64_t, NodeRank, NodeRank destination) { ++next[destination]; });
  for (NodeIndex index = 0; index < next.size(); ++index) {
    const EdgeIndex start = order.offsets[index];
    order.offsets[index + 1] = start + std::exchange(next[destinations.rank_at[index]], start);
  }
  order.edges.resize(order.offsets.back());
  edges.for_each([&](uint64_t id, NodeRank source, NodeRank destination) {
    if (id % kItemsPerCheck == 0) check();
    order.edges[next[destination]++] = {source, id};
  });
  for (NodeIndex index = 0; index < next.size(); ++index) {
    if (index % kItemsPerCheck == 0) check();
    std::sort(order.edges.data() + order.offsets[index],
              order.edges.data() + order.offsets[index + 1]);
  }
  return order;
}

// Covers the types, the node IDs and the edges, and so neither features nor partitioning.
std::string compute_graph_id(const RankedGraph& graph) {
  Checksum checksum;
  const auto add_text = [&](const std::string& text) {
    checksum.add(std::as_bytes(std::span(text)));
  };
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    const NodeTypeSchema& nodes = graph.schema.node_types[type];
    add_text(std::format("nodes {} {}\n", quote(nodes.name), nodes.count));
    checksum.add(std::as_bytes(std::span(graph.nodes[type].ids)));
  }
  for (uint32_t relation = 0; relation < graph.edges.size(); ++relation) {
    add_text(std::format("edges {} {}\n", graph.schema.relation_name(relation).to_string(),
                         graph.schema.relations[relation].count));
    checksum.add(graph.edges[relation].sources.bytes());
    checksum.add(graph.edges[relation].destinations.bytes());
  }
  return checksum.to_hex();
}

class FolderWriter {
 public:
  FolderWriter(const RankedGraph& graph, const PartitionOptions& options, StagedFolder& folder,
               const InterruptCheck& check)
      : graph_(graph), check_(check), out_(folder, check), part_files_(options.parts) {
    manifest_ = {compute_graph_id(graph), random_hex(), static_cast<uint32_t>(options.parts)};
    manifest_.schema = graph.schema;
    const bool wide = std::ranges::any_of(graph.schema.node_types, [](const NodeTypeSchema& type) {
      return type.count > std::numeric_limits<uint32_t>::max();
    });
    manifest_.index_bytes = wide || options.wide_indexes ? sizeof(uint64_t) : sizeof(uint32_t);
  }

  PartitionSummary write(const Assignment& assignment) {
    for (uint32_t type = 0; type < graph_.nodes.size(); ++type) {
      nodes_.push_back(order_nodes(graph_, type, assignment[type], manifest_.partition_count));
      write_nodes(type);
    }
    uint64_t cut_edges = 0;
    for (uint32_t relation = 0; relation < graph_.edges.size(); ++relation) {
      write_edges(relation);
      const auto& source_parts = assignment[graph_.schema.relations[relation].source_type];
      const auto& destination_parts =
          assignment[graph_.schema.relations[relation].destination_type];
      graph_.edges[relation].for_each([&](uint64_t, NodeRank source, NodeRank destination) {
        cut_edges += source_parts[source] != destination_parts[destination];
      });
    }
    for (uint32_t part = 0; part < manifest_.partition_count; ++part) {
      write_text(file_names::partition_manifest(part),
                 to_json(PartitionManifest{manifest_.partitioning_id, part, part_files_[part]}));
    }
    write_text(file_names::kManifest, to_json(manifest_));
    return {manifest_, cut_edges};
  }

 private:
  void write_text(const std::string& name, const std::string& text) {
    out_.write(name, [&] { out_.append(std::as_bytes(std::span(text))); });
  }

  // Calls append_row for each index from `begin` to `end`.
  template <typename AppendRow>
  void write_rows(FileRecords& records, const std::string& name, uint64_t begin, uint64_t end,
                  AppendRow append_row) {
    records[name] = out_.write(name, [&] {
      for (uint64_t index = begin; index < end; ++index) append_row(index);
    });
  }

  template <typename AppendRow>
  void write_column(ColumnId id, const PartitionStarts& starts, AppendRow append_row) {
    for (uint32_t part = 0; part < manifest_.partition_count; ++part) {
      write_rows(part_files_[part], file_names::column(part, id), starts[part], starts[part + 1],
                 append_row);
    }
  }

  template <typename RowAt>
  void write_features(ColumnKind kind, uint32_t owner, const std::vector<Array>& features,
                      const PartitionStarts& starts, RowAt row_at) {
    for (uint32_t feature = 0; feature < features.size(); ++feature) {
      const Array& array = features[feature];
      const uint64_t row_bytes = array.bytes().size() / std::max<uint64_t>(array.rows(), 1);
      write_column({kind, owner, feature}, starts, [&](uint64_t index) {
        out_.append({array.data + row_at(index) * row_bytes, row_bytes});
      });
    }
  }

  void write_nodes(uint32_t type) {
    const RankedNodes& nodes = graph_.nodes[type];
    const NodeOrder& order = nodes_[type];
    manifest_.node_starts.push_back(order.starts);
    write_rows(manifest_.files, file_names::node_ids(type), 0, nodes.ids.size(),
               [&](NodeIndex index) { out_.append_integer(nodes.ids[order.rank_at[index]]); });
    write_rows(
        manifest_.files, file_names::nodes_by_id(type), 0, nodes.ids.size(),
        [&](NodeRank rank) { out_.append_integer(order.index_of[rank], manifest_.index_bytes); });
    write_features(ColumnKind::kNodeFeature, type, nodes.features, order.starts,
                   [&](NodeIndex index) { return nodes.row_of(order.rank_at[index]); });
  }

  void write_edges(uint32_t relation) {
    const RankedEdges& edges = graph_.edges[relation];
    const NodeOrder& sources = nodes_[graph_.schema.relations[relation].source_type];
    const NodeOrder& destinations = nodes_[graph_.schema.relations[relation].destination_type];
    const EdgeOrder order = order_edges(edges, destinations, check_);

    PartitionStarts& starts = manifest_.edge_starts.emplace_back();
    for (const NodeIndex first : destinations.starts) starts.push_back(order.offsets[first]);
    for (uint32_t part = 0; part < manifest_.partition_count; ++part) {
      write_rows(part_files_[part], file_names::offsets(part, relation), destinations.starts[part],
                 destinations.starts[part + 1] + 1, [&](NodeIndex index) {
                   out_.append_integer(order.offsets[index] - starts[part]);
                 });
    }
    write_column({ColumnKind::kEdgeSource, relation}, starts, [&](EdgeIndex index) {
      out_.append_integer(sources.index_of[order.edges[index].source], manifest_.index_bytes);
    });
    write_column({ColumnKind::kEdgeId, relation}, starts,
                 [&](EdgeIndex index) { out_.append_integer(order.edges[index].id); });
    write_features(ColumnKind::kEdgeFeature, relation, edges.features, starts,
                   [&](EdgeIndex index) { return edges.row_of(order.edges[index].id); });

    std::vector<EdgeIndex> index_of(order.edges.size());
    for (EdgeIndex index = 0; index < index_of.size(); ++index)
      index_of[order.edges[index].id] = index;
    write_column({ColumnKind::kEdgeIndex, relation},
                 edge_id_starts(index_of.size(), manifest_.partition_count),
                 [&](uint64_t id) { out_.append_integer(index_of[id]); });
  }

  const RankedGraph& graph_;
  const InterruptCheck& check_;
  ArrayFileWriter out_;
  Manifest manifest_;
  std::vector<FileRecords> part_files_;
  std::vector<NodeOrder> nodes_;
};

}  // namespace

PartitionSummary write_folder(const RankedGraph& graph, const Assignment& assignment,
                              const PartitionOptions& options, StagedFolder& folder,
                              const InterruptCheck& check) {
  return FolderWriter(graph, options, folder, check).write(assignment);
}

}  // namespace graphfeed
