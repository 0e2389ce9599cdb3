#include <algorithm>
#include <list>
#include <map>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/graph_files.h"
#include "graphfeed/partitioner/readers/table_use.h"

namespace graphfeed {
namespace {

// Every file is opened before any is read, because all of a type's ID columns have a say in whether
// its IDs are strings. Reading then goes in the order of opening.
class GraphLoader {
 public:
  GraphLoader(const GraphFiles& files, Workspace& workspace)
      : files_(files), workspace_(workspace) {}

  GraphInput load() {
    for (const NodeFiles& nodes : files_.node_types) {
      if (types_.contains(nodes.name)) refuse("node type {} is given twice", quote(nodes.name));
      plan_nodes(nodes);
    }
    for (const EdgeFiles& edges : files_.relations) plan_edges(edges);
    for (const NodeFiles& nodes : files_.node_types)
      plan_node_splits(type_named(nodes.name), nodes.splits);
    for (auto& [name, type] : types_) type.ids.settle(workspace_);
    for (const auto& step : steps_) step();

    GraphInput graph{files_.typed, {}, {relations_.begin(), relations_.end()}};
    for (auto& [name, type] : types_) graph.node_types.push_back(finish(type));
    return graph;
  }

 private:
  struct NodeType {
    NodeTypeInput input;
    IdColumns ids;
    bool is_stored = false;

    // From here on, a string that has not been met is refused with `complaint`.
    void close(const std::string& complaint) {
      if (ids.strings && !is_stored) ids.strings->close(complaint);
    }
  };

  NodeType& type_named(const std::string& name) {
    NodeType& type = types_[name];
    type.input.name = name;
    type.ids.noun = files_.typed ? quote(name) + " node" : "node";
    return type;
  }

  template <typename FindRoles, typename Take>
  const InputTable& plan(const TableFiles& files, Purpose purpose,
                         const std::vector<IdColumns*>& ids, FindRoles find_roles, Take take) {
    std::unique_ptr<InputTable> table = open_table(files, purpose, workspace_);
    const ColumnRoles roles = find_roles(*table);
    TableUse& use = uses_.emplace_back(std::move(table), roles, ids);
    steps_.push_back([this, &use, take] { take(use.read(workspace_)); });
    return use.table();
  }

  template <typename Take>
  void plan_list(const TableFiles& files, IdColumns* ids, Take take) {
    plan(files, Purpose::kValues, {ids}, roles_in_id_list,
         [take](const TableContents& read) { take(read.ids[0]); });
  }

  template <typename Take>
  void plan_feature(const NamedFiles& feature, IdColumns* ids, Take take) {
    plan(
        feature.files, Purpose::kValues, {ids},
        [&](const InputTable& table) {
          return roles_in_feature_file(table, feature.name, ids != nullptr);
        },
        [take](TableContents read) {
          if (!read.ids.empty()) read.features[0].ids = read.ids[0];
          take(read.features[0]);
        });
  }

  void plan_nodes(const NodeFiles& files) {
    NodeType& type = type_named(files.name);
    NodeTypeInput& input = type.input;
    input.count = files.count;
    input.first_id = files.first_id.value_or(0);
    type.ids.kind = files.id_kind;
    type.is_stored = files.is_stored;
    if (files.table) {
      plan(
          *files.table, Purpose::kNodes, {&type.ids},
          [&](const InputTable& table) { return roles_in_node_table(table, files.id_column); },
          [&](const TableContents& read) {
            input.ids = read.ids[0];
            input.features = read.features;
            type.close("is not in the table of " + type.ids.noun + "s");
          });
    }
    // Rows of string IDs must be one for each node, so the first such file settles which there are.
    const auto note_rows = [&](const FeatureInput& rows) {
      if (rows.ids && !files.table)
        type.close("has no row in " +
                   (rows.name.empty() ? "the assignment" : "the feature " + quote(rows.name)));
      return rows;
    };
    for (const NamedFiles& feature : files.features)
      plan_feature(feature, &type.ids, [&, note_rows](const FeatureInput& rows) {
        input.features.push_back(note_rows(rows));
      });
    if (files.assignment)
      plan_feature({"", *files.assignment}, &type.ids, [&, note_rows](const FeatureInput& rows) {
        input.assignment = note_rows(rows);
      });
  }

  void take_declarations(const InputTable& table, const EdgeFiles& files, RelationInput& input) {
    const Declarations& declared = table.declared;
    if (declared.bipartite && files.name.source == files.name.destination) {
      refuse(
          "{} numbers its sources and its destinations apart; give them two node types in a "
          "GRAPH.yaml",
          table.label);
    }
    input.undirected = files.undirected.value_or(declared.symmetric);
    if (declared.symmetric && !files.undirected)
      workspace_.note(table.label +
                      " is symmetric, so each edge gets its reverse (--directed overrides)");
    for (const auto& [name, count] : {std::pair(files.name.source, declared.sources),
                                      std::pair(files.name.destination, declared.destinations)}) {
      NodeTypeInput& nodes = type_named(name).input;
      if (!count || nodes.count) continue;
      if (nodes.first_id != 0 && nodes.first_id != declared.first_id)
        refuse("{} numbers its nodes from {}, not {}", table.label, declared.first_id,
               nodes.first_id);
      nodes.count = count;
      nodes.first_id = declared.first_id;
    }
  }

  void plan_edges(const EdgeFiles& files) {
    RelationInput& input = relations_.emplace_back(files.name);
    input.undirected = files.undirected.value_or(false);
    if (files.table) {
      const InputTable& table = plan(
          *files.table, Purpose::kEdges,
          {&type_named(files.name.source).ids, &type_named(files.name.destination).ids},
          [&](const InputTable& opened) {
            return roles_in_edge_table(opened, files.source_column, files.destination_column);
          },
          [&](const TableContents& read) {
            input.sources = read.ids[0];
            input.destinations = read.ids[1];
            input.features = read.features;
            if (files.count.value_or(input.sources.count()) != input.sources.count()) {
              refuse("{} has {} edges, and the data set declares {}",
                     quote(files.table->paths.front()), input.sources.count(), *files.count);
            }
          });
      take_declarations(table, files, input);
    } else if (files.sources && files.destinations) {
      plan_list(*files.sources, &type_named(files.name.source).ids,
                [&](const Rows& ids) { input.sources = ids; });
      plan_list(*files.destinations, &type_named(files.name.destination).ids,
                [&](const Rows& ids) { input.destinations = ids; });
    }
    for (const NamedFiles& feature : files.features)
      plan_feature(feature, nullptr,
                   [&](const FeatureInput& rows) { input.features.push_back(rows); });
    for (const NamedFiles& split : files.splits)
      plan_list(split.files, nullptr,
                [&](const Rows& ids) { input.masks.push_back({split.name, ids}); });
  }

  // After the edges, so that a slip in a split makes no new node.
  void plan_node_splits(NodeType& type, const std::vector<NamedFiles>& splits) {
    steps_.emplace_back([&] { type.close("is no " + type.ids.noun); });
    for (const NamedFiles& split : splits)
      plan_list(split.files, &type.ids,
                [&](const Rows& ids) { type.input.masks.push_back({split.name, ids}); });
  }

  static NodeTypeInput finish(NodeType& type) {
    NodeTypeInput& input = type.input;
    if (!type.ids.strings) return input;
    input.strings = type.ids.strings->finish();
    if (type.is_stored) return input;
    input.from_edges = !input.ids && !input.count && input.features.empty();
    const auto count = static_cast<int64_t>(input.strings->offsets.count() - 1);
    if (input.count.value_or(count) != count || input.first_id != 0)
      refuse("the {} IDs are {} strings, so no count or first ID can be given", type.ids.noun,
             count);
    input.count = count;
    const auto goes_by_position = [](const FeatureInput& rows) { return !rows.ids; };
    if (!input.ids && (std::ranges::any_of(input.features, goes_by_position) ||
                       (input.assignment && goes_by_position(*input.assignment)))) {
      refuse(
          "the {} IDs are strings, so rows have no order to go by; give each file an ID column, or "
          "list the IDs in the rows' order with --nodes",
          type.ids.noun);
    }
    return input;
  }

  const GraphFiles& files_;
  Workspace& workspace_;
  std::map<std::string, NodeType> types_;
  std::list<RelationInput> relations_;
  std::list<TableUse> uses_;
  std::vector<std::function<void()>> steps_;
};

}  // namespace

IdKind parse_id_kind(const std::string& name) {
  if (name == "integer") return IdKind::kInteger;
  if (name == "string") return IdKind::kString;
  refuse("the kind of ID is {} (valid: integer, string)", quote(name));
}

GraphInput load_graph(const GraphFiles& files, Workspace& workspace) {
  return GraphLoader(files, workspace).load();
}

}  // namespace graphfeed
