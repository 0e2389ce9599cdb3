#include <algorithm>
#include <list>
#include <map>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/readers/edge_tables.h"
#include "graphfeed/partitioner/readers/graph_files.h"
#include "graphfeed/partitioner/readers/row_drops.h"
#include "graphfeed/partitioner/shared_meanings.h"

namespace graphfeed {
namespace {

Drops drops_of(const TableUse& use) {
  return {use.table().label, use.drops_dangling(), use.drops_repeated()};
}

// Every file is opened before any is read, because any of a type's ID columns can show that its IDs
// are strings. The files are then read in the order of opening.
class GraphLoader {
 public:
  GraphLoader(const GraphFiles& files, Workspace& workspace)
      : files_(files), workspace_(workspace) {}

  GraphInput load() {
    plan_all();
    for (auto& [name, type] : types_) type.ids.settle(workspace_);
    for (const auto& step : steps_) step();
    for (const TableUse& use : uses_) use.check_header();

    GraphInput graph{files_.typed};
    std::vector<NodeDrops> of_nodes;
    std::vector<EdgeDrops> of_edges;
    for (auto& [name, type] : types_) {
      graph.node_types.push_back(finish(type));
      of_nodes.push_back(type.drops);
    }
    for (Relation& relation : relations_) {
      if (relation.names) relation.input.features.push_back(*relation.names);
      graph.relations.push_back(std::move(relation.input));
      of_edges.push_back(relation.drops);
    }
    drop_rows(graph, of_nodes, of_edges, files_.stored, workspace_);
    finish_edges(graph);
    if (!files_.stored) share_categories(graph);
    check_time_scales(graph, workspace_);
    return graph;
  }

 private:
  struct NodeType {
    NodeTypeInput input;
    IdColumns ids;
    bool is_stored = false;
    NodeDrops drops;
    // For each feature without IDs: its `doubtful_line`, which may be empty, and its row count.
    std::vector<std::pair<std::string, uint64_t>> doubts_and_counts;

    // From here on, a string ID that has not been seen is rejected with `complaint`.
    void close(const std::string& complaint) {
      if (ids.strings && !is_stored) ids.strings->close(complaint);
    }
  };

  struct Relation {
    const EdgeFiles& files;
    RelationInput input;
    EdgeDrops drops;
    const TableUse* use = nullptr;
    std::optional<FeatureInput> names;
  };

  NodeType& type_named(const std::string& name) {
    NodeType& type = types_[name];
    type.input.name = name;
    type.ids.noun = files_.typed ? quote(name) + " node" : "node";
    return type;
  }

  void plan_all() {
    for (const NodeFiles& nodes : files_.node_types) {
      if (types_.contains(nodes.name)) refuse("node type {} is given twice", quote(nodes.name));
      plan_nodes(nodes);
    }
    for (const EdgeFiles& edges : files_.relations) plan_edges(edges);
    for (const NodeFiles& nodes : files_.node_types)
      plan_node_splits(type_named(nodes.name), nodes.splits);
    std::set<std::string> used;
    for (TableUse& use : uses_) use.take_options(files_.of_columns, used);
    for (const std::string& label : files_.of_columns.labels()) {
      if (!used.contains(label)) refuse("{} names no feature's column in any file", label);
    }
  }

  // Opens a table now, and queues its reading. `take` gets the contents and the TableUse.
  template <typename FindRoles, typename Take>
  const TableUse& plan(const TableFiles& files, Purpose purpose, const std::vector<IdColumns*>& ids,
                       FindRoles find_roles, Take take) {
    TableFiles own = files;
    own.has_own_keys = files_.stored != nullptr;
    std::unique_ptr<InputTable> table = open_table(own, purpose, workspace_);
    const ColumnRoles roles = find_roles(*table, files.options);
    if (!roles.doubt.empty()) workspace_.warn(roles.doubt);
    TableUse& use = uses_.emplace_back(std::move(table), roles, ids, files.options);
    steps_.push_back([this, &use, take] { take(use.read(workspace_), use); });
    return use;
  }

  template <typename Take>
  void plan_list(const TableFiles& files, IdColumns* ids, Take take) {
    plan(files, Purpose::kIdList, {ids}, roles_in_id_list,
         [take](const TableContents& read, const TableUse& use) {
           take(read.ids[0], drops_of(use));
         });
  }

  template <typename Take>
  void plan_feature(const NamedFiles& feature, IdColumns* ids, Take take) {
    plan(
        feature.files, Purpose::kValues, {ids},
        [&](const InputTable& table, const ReadingOptions& options) {
          return roles_in_feature_file(table, feature.name, ids != nullptr, options);
        },
        [take](TableContents read, const TableUse& use) {
          if (!read.ids.empty()) read.features[0].ids = read.ids[0];
          take(read.features[0], use);
        });
  }

  // Drops columns with no values and, in an append, keys of KEY=VALUE folders, unless the stored
  // graph has such a feature.
  std::vector<FeatureInput> with_values(std::vector<FeatureInput> features,
                                        const TableUse& use) const {
    const auto is_stored = [&](const std::string& name) {
      const auto has = [&](const auto& owner) {
        return std::ranges::count(owner.features, name, &FeatureSchema::name) > 0;
      };
      return files_.stored && (use.roles().ids.size() == 1
                                   ? std::ranges::any_of(files_.stored->schema().node_types, has)
                                   : std::ranges::any_of(files_.stored->schema().relations, has));
    };
    std::erase_if(features, [&](const FeatureInput& each) {
      const auto is_its_key = [&](const TableColumn& column) {
        return column.is_folder_key && column.name == each.name;
      };
      if (files_.stored && !is_stored(each.name) &&
          std::ranges::any_of(use.table().columns, is_its_key))
        return true;
      const bool is_left_out = each.is_blank && !is_stored(each.name);
      if (is_left_out)
        workspace_.warn(
            std::format("{}: {} has no values, and is left out; --fill or fill= gives it some",
                        use.table().label, quote(each.name)));
      return is_left_out;
    });
    return features;
  }

  void plan_nodes(const NodeFiles& files) {
    NodeType& type = type_named(files.name);
    NodeTypeInput& input = type.input;
    input.count = files.count;
    input.first_id = files.first_id.value_or(0);
    type.ids.kind = files.id_kind;
    type.is_stored = files.is_stored;
    if (files.table) {
      type.ids.drops_dangling = files.table->options.drops_dangling;
      plan(
          *files.table, Purpose::kNodes, {&type.ids},
          [&](const InputTable& table, const ReadingOptions& options) {
            return roles_in_node_table(table, files.name, options);
          },
          [&](const TableContents& read, const TableUse& use) {
            input.ids = read.ids[0];
            input.features = with_values(read.features, use);
            type.drops.table = drops_of(use);
            type.drops.features.resize(input.features.size());
            type.close("is not in the table of " + type.ids.noun + "s" + kDropHint);
          });
    }
    // A file with string IDs has a row for every node, so the first such file defines the nodes.
    const auto note_rows = [&](const FeatureInput& rows, const TableUse& use) {
      if (rows.ids && !files.table)
        type.close("has no row in " +
                   (rows.name.empty() ? "the assignment" : "the feature " + quote(rows.name)) +
                   kDropHint);
      if (!rows.ids)
        type.doubts_and_counts.emplace_back(use.table().doubtful_line, rows.rows.count());
      return rows;
    };
    for (const NamedFiles& feature : files.features)
      plan_feature(feature, &type.ids,
                   [&, note_rows](const FeatureInput& rows, const TableUse& use) {
                     input.features.push_back(note_rows(rows, use));
                     type.drops.features.push_back(drops_of(use));
                   });
    if (files.assignment)
      plan_feature({"", *files.assignment}, &type.ids,
                   [&, note_rows](const FeatureInput& rows, const TableUse& use) {
                     input.assignment = note_rows(rows, use);
                     type.drops.assignment = drops_of(use);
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

  void plan_edge_table(Relation& relation) {
    const EdgeFiles& files = relation.files;
    RelationInput& input = relation.input;
    if (files.columns.relation && files.name.name.find('*') == std::string::npos)
      refuse("with a column of relations, the name {} needs a * to stand for its values",
             quote(files.name.name));
    relation.use = &plan(
        *files.table, Purpose::kEdges,
        {&type_named(files.name.source).ids, &type_named(files.name.destination).ids},
        [&](const InputTable& opened, const ReadingOptions& options) {
          ColumnRoles roles = roles_in_edge_table(opened, files.columns, files.name, options);
          if (files_.stored && roles.ends_go_by_order) {
            roles.doubt = std::format(
                "{}: the new edges go from {} to {}, by their order; if the stored ones went by "
                "--src-column and --dst-column, or src= and dst=, give those again",
                opened.label, column_label(opened, roles.ids[0]),
                column_label(opened, roles.ids[1]));
          }
          return roles;
        },
        [&](const TableContents& read, const TableUse& use) {
          const std::string& label = use.table().label;
          input.sources = read.ids[0];
          input.destinations = read.ids[1];
          input.features = with_values(read.features, use);
          relation.names = read.relations;
          relation.drops.table = drops_of(use);
          if (files.count.value_or(input.sources.count()) != input.sources.count())
            refuse("{} has {} edges, and the data set declares {}", label, input.sources.count(),
                   *files.count);
          if (files.undirected || !says_undirected(input.features, label)) return;
          input.undirected = true;
          workspace_.note(
              label +
              " calls its edges undirected, so each gets its reverse (--directed overrides)");
        });
    take_declarations(relation.use->table(), files, input);
  }

  void plan_edges(const EdgeFiles& files) {
    Relation& relation = relations_.emplace_back(files, RelationInput{files.name});
    RelationInput& input = relation.input;
    input.undirected = files.undirected.value_or(false);
    const auto plan_end = [&](const TableFiles& list, const std::string& type, Rows& end) {
      plan_list(list, &type_named(type).ids, [&](const Rows& ids, const Drops& drops) {
        end = ids;
        Drops& both = relation.drops.table;
        both = {drops.table, both.dangling || drops.dangling, both.repeated || drops.repeated};
      });
    };
    if (files.table) {
      plan_edge_table(relation);
    } else if (files.sources && files.destinations) {
      plan_end(*files.sources, files.name.source, input.sources);
      plan_end(*files.destinations, files.name.destination, input.destinations);
    }
    for (const NamedFiles& feature : files.features)
      plan_feature(feature, nullptr, [&](const FeatureInput& rows, const TableUse&) {
        input.features.push_back(rows);
      });
    for (const NamedFiles& split : files.splits)
      plan_list(split.files, nullptr, [&](const Rows& ids, const Drops& drops) {
        input.masks.push_back({split.name, ids});
        relation.drops.masks.push_back(drops);
      });
  }

  // Splits are read after the edges, so that a mistyped ID in a split does not create a node.
  void plan_node_splits(NodeType& type, const std::vector<NamedFiles>& splits) {
    steps_.emplace_back([&] { type.close("is not a known " + type.ids.noun + kDropHint); });
    for (const NamedFiles& split : splits)
      plan_list(split.files, &type.ids, [&](const Rows& ids, const Drops& drops) {
        type.input.masks.push_back({split.name, ids});
        type.drops.masks.push_back(drops);
      });
  }

  void finish_edges(GraphInput& graph) {
    auto relation = relations_.begin();
    for (RelationInput& edges : std::exchange(graph.relations, {})) {
      const auto& [files, _, drops, use, names] = *relation++;
      if (use && !files_.stored && use->table().declared.is_triangle && !files.undirected)
        mirror_triangle(edges, use->table().label, workspace_);
      if (use && !files_.stored && !files_.typed && !files.columns.source &&
          !files.columns.destination && files.table->options.columns.empty())
        check_ends_are_alike(
            *use, edges, files.table->paths.empty() ? "edges.parquet" : files.table->paths.front(),
            workspace_);
      if (names) {
        std::ranges::move(split_by_relation(edges, workspace_),
                          std::back_inserter(graph.relations));
        graph.typed = true;
      } else {
        graph.relations.push_back(std::move(edges));
      }
    }
  }

  // Whether an ambiguous blank line is a row decides which node every later row belongs to. Only
  // the node count can tell which is meant.
  static void check_doubtful_lines(const NodeType& type) {
    std::optional<uint64_t> count = type.input.count;
    if (type.input.ids) count = type.input.ids->count();
    for (const auto& [doubt, rows] : type.doubts_and_counts) {
      if (doubt.empty() && !count) count = rows;
    }
    for (const auto& [doubt, rows] : type.doubts_and_counts) {
      if (doubt.empty() || count == rows || (type.is_stored && !count)) continue;
      refuse(
          "{} is empty, and could be a node's missing value or nothing; write nan there, or "
          "remove it, or give the count of nodes",
          doubt);
    }
  }

  NodeTypeInput finish(NodeType& type) {
    NodeTypeInput& input = type.input;
    check_doubtful_lines(type);
    input.strings = type.ids.finish(workspace_);
    if (!input.strings) return input;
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
          "the {} IDs are strings, so rows cannot be matched by position; give each file an ID "
          "column, or "
          "list the IDs in the rows' order with --nodes",
          type.ids.noun);
    }
    return input;
  }

  const GraphFiles& files_;
  Workspace& workspace_;
  std::map<std::string, NodeType> types_;
  std::list<Relation> relations_;
  std::list<TableUse> uses_;
  std::vector<std::function<void()>> steps_;
};

}  // namespace

GraphInput load_graph(const GraphFiles& files, Workspace& workspace) {
  return GraphLoader(files, workspace).load();
}

}  // namespace graphfeed
