#include "graphfeed/partitioner/readers/row_drops.h"

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/append/given_ids.h"
#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/readers/row_filter.h"

namespace graphfeed {
namespace {

class Dropper {
 public:
  Dropper(GraphInput& graph, const PartitionBook* stored, Workspace& workspace)
      : graph_(graph), stored_(stored), workspace_(workspace) {}

  // The first table with IDs defines the nodes, so its rows dangle only if their ID is missing.
  void drop_nodes(NodeTypeInput& nodes, const NodeDrops& drops) {
    if (nodes.ids) {
      const RowFilter filter = filter_for(drops.table, {*nodes.ids}, {*nodes.ids});
      nodes.ids = filter.apply(*nodes.ids);
      for_each_table(nodes, drops, [&](FeatureInput& rows, const Drops&) {
        if (!rows.ids) change_rows(rows, [&](const Rows& each) { return filter.apply(each); });
      });
    }
    bool are_settled = nodes.ids || nodes.count || stored_;
    for_each_table(nodes, drops,
                   [&](FeatureInput& rows, const Drops&) { are_settled |= !rows.ids; });
    for_each_table(nodes, drops, [&](FeatureInput& rows, const Drops& own) {
      if (!rows.ids) return;
      const bool is_checked = std::exchange(are_settled, true) && own.dangling;
      const RowFilter filter =
          filter_for(own, {is_checked ? known(nodes, *rows.ids) : *rows.ids}, {*rows.ids});
      change_rows(rows, [&](const Rows& each) { return filter.apply(each); });
    });
  }

  void drop_edges(RelationInput& edges, const EdgeDrops& drops) {
    std::vector<Rows> ends;
    for (const auto& [type, ids] : {std::pair(edges.name.source, edges.sources),
                                    std::pair(edges.name.destination, edges.destinations)}) {
      if (!drops.table.dangling) continue;
      const NodeTypeInput& nodes =
          *std::ranges::find(graph_.node_types, type, &NodeTypeInput::name);
      ends.push_back(are_those_of_edges(nodes) ? ids : known(nodes, ids));
    }
    std::vector<Rows> columns{edges.sources, edges.destinations};
    for (const FeatureInput& feature : edges.features) {
      if (feature.rows.count() == edges.sources.count()) columns.push_back(feature.rows);
    }
    const uint64_t before = edges.sources.count();
    if (edges.destinations.count() != before) return;
    const RowFilter filter = filter_for(drops.table, ends, columns);
    change_rows(edges, [&](const Rows& each) { return filter.apply(each); });
    if (edges.sources.count() < before && !edges.masks.empty()) {
      refuse(
          "{}: dropping rows changes the IDs of later edges, so a split cannot list IDs; give "
          "the split as a column of true and false",
          drops.table.table);
    }
    for (size_t i = 0; i < drops.masks.size(); ++i)
      drop_listed(edges.masks[i].ids, drops.masks[i], nullptr);
  }

  void drop_listed(Rows& ids, const Drops& drops, const NodeTypeInput* nodes) {
    ids = filter_for(drops, {nodes && drops.dangling ? known(*nodes, ids) : ids}, {ids}).apply(ids);
  }

 private:
  template <typename Visit>
  static void for_each_table(NodeTypeInput& nodes, const NodeDrops& drops, Visit visit) {
    for (size_t i = 0; i < nodes.features.size(); ++i) visit(nodes.features[i], drops.features[i]);
    if (nodes.assignment) visit(*nodes.assignment, drops.assignment);
  }

  bool are_those_of_edges(const NodeTypeInput& nodes) const {
    if (stored_)
      return stored_->schema().node_types[stored_->schema().find_node_type(nodes.name)].from_edges;
    return !nodes.ids && !nodes.count && nodes.features.empty() && !nodes.assignment;
  }

  // The IDs, with -1 for each that is not a node's.
  Rows known(const NodeTypeInput& nodes, const Rows& given) {
    const Rows ids = as_integers(given, "the IDs");
    std::vector<IdList> ends;
    for (const RelationInput& edges : graph_.relations) {
      if (!are_those_of_edges(nodes)) break;
      if (edges.name.source == nodes.name) ends.push_back({edges.sources, "the sources"});
      if (edges.name.destination == nodes.name)
        ends.push_back({edges.destinations, "the destinations"});
    }
    const NodeTypeInput listed =
        stored_ ? NodeTypeInput{.count = nodes.ids ? std::nullopt : nodes.count, .ids = nodes.ids}
                : nodes;
    const auto ranks = std::make_shared<NodeRanks>(listed, "node", ends, workspace_);
    if (!stored_) return map_integers(ids, [ranks](UserId id) { return ranks->has(id) ? id : -1; });
    const uint32_t type = stored_->schema().find_node_type(nodes.name);
    const auto keys = std::make_shared<GivenIds>(*stored_, type, nodes, workspace_);
    return map_integers(ids, [ranks, keys, &index = stored_->ids(type)](UserId id) {
      return id >= 0 && (ranks->has(id) || index.find(keys->key_of(id))) ? id : -1;
    });
  }

  // A row dangles if it is negative in one of `ids`, and repeats another if it equals that in all
  // of `columns`.
  RowFilter filter_for(const Drops& drops, const std::vector<Rows>& ids,
                       const std::vector<Rows>& columns) {
    RowFilter filter(drops.dangling || drops.repeated ? columns.front().count() : 0, workspace_);
    const auto report = [&](uint64_t count, const char* cause) {
      const std::string line = std::format("{}: rows dropped as {}: {} of {}", drops.table, cause,
                                           count, columns.front().count());
      count > 0 ? workspace_.warn(line) : workspace_.note(line);
    };
    if (drops.dangling) {
      uint64_t count = 0;
      for (const Rows& each : ids) count += filter.drop_negative(each);
      report(count, "dangling");
    }
    if (drops.repeated) report(filter.drop_repeated(columns), "repeated");
    return filter;
  }

  GraphInput& graph_;
  const PartitionBook* stored_;
  Workspace& workspace_;
};

}  // namespace

void drop_rows(GraphInput& graph, const std::vector<NodeDrops>& of_nodes,
               const std::vector<EdgeDrops>& of_edges, const PartitionBook* stored,
               Workspace& workspace) {
  Dropper dropper(graph, stored, workspace);
  for (size_t i = 0; i < of_nodes.size(); ++i) dropper.drop_nodes(graph.node_types[i], of_nodes[i]);
  for (size_t i = 0; i < of_edges.size(); ++i) dropper.drop_edges(graph.relations[i], of_edges[i]);
  for (size_t i = 0; i < of_nodes.size(); ++i) {
    NodeTypeInput& nodes = graph.node_types[i];
    for (size_t mask = 0; mask < nodes.masks.size(); ++mask)
      dropper.drop_listed(nodes.masks[mask].ids, of_nodes[i].masks[mask], &nodes);
  }
}

}  // namespace graphfeed
