#include <yaml-cpp/yaml.h>

#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/paths.h"
#include "graphfeed/partitioner/readers/graph_files.h"

namespace graphfeed {
namespace {

using YAML::Node;

template <typename Action>
auto at(const Node& node, Action action) {
  return within(std::format("line {}", node.Mark().line + 1), action);
}

[[noreturn]] void refuse_at(const Node& node, const std::string& complaint) {
  refuse("line {}: {}", node.Mark().line + 1, complaint);
}

std::string text_of(const Node& node) {
  if (!node.IsScalar()) refuse_at(node, "there must be one value here");
  return node.Scalar();
}

int64_t integer_of(const Node& node) {
  if (const auto integer = number_from<int64_t>(text_of(node))) return *integer;
  refuse_at(node, quote(node.Scalar()) + " is not a whole number");
}

std::vector<std::string> texts_of(const Node& node) {
  if (!node.IsSequence()) return {text_of(node)};
  std::vector<std::string> texts;
  for (const Node& item : node) texts.push_back(text_of(item));
  if (texts.empty()) refuse_at(node, "the list is empty");
  return texts;
}

// `take` returns false for a key that it does not know, and `valid` lists those that it does.
template <typename Take>
void for_each_key(const Node& map, const char* valid, Take take, bool allows_empty = false) {
  if (map.IsNull()) return;
  if (!map.IsMap())
    refuse_at(map, std::format("there must be a mapping here, with keys ({})", valid));
  std::set<std::string> seen;
  for (const auto& entry : map) {
    const std::string key = text_of(entry.first);
    if (!seen.insert(key).second) refuse_at(entry.first, quote(key) + " is given twice");
    if (entry.second.IsNull() && !allows_empty)
      refuse_at(entry.first, quote(key) + " has no value");
    if (!take(key, entry.second))
      refuse_at(entry.first, std::format("there is no key {} (valid: {})", quote(key), valid));
  }
}

class YamlReader {
 public:
  YamlReader(const std::string& path, bool any_path)
      : folder_(parent_of(path)), any_path_(any_path) {}

  GraphFiles read(const Node& root) const {
    GraphFiles graph{true};
    for_each_key(root, "nodes, edges", [&](const std::string& key, const Node& value) {
      if (key == "nodes") {
        for_each_key(
            value, "names of node types",
            [&](const std::string& name, const Node& type) {
              graph.node_types.push_back(read_nodes(name, type));
              return true;
            },
            true);
      } else if (key == "edges") {
        if (!value.IsSequence()) refuse_at(value, "edges must be a list");
        for (const Node& relation : value) graph.relations.push_back(read_edges(relation));
      }
      return key == "nodes" || key == "edges";
    });
    return graph;
  }

 private:
  std::vector<std::string> read_paths(const Node& node) const {
    for (const std::string& given : texts_of(node)) {
      for (const std::string& path : expand_path(given, folder_)) {
        if (!any_path_ && !lies_within(path, folder_))
          refuse_at(node, quote(given) +
                              " leads out of this file's folder; to allow that, give --any-path");
        // The files of a folder that a pattern matched would not be checked.
        if (!is_url(path) && is_folder(path))
          refuse_at(node, quote(path) + " is a folder within a folder");
      }
    }
    return texts_of(node);
  }

  TableFiles read_table(const Node& node) const {
    if (!node.IsMap()) return {.paths = read_paths(node), .base = folder_};
    TableFiles table{.base = folder_};
    for_each_key(node,
                 "files, separator, header, skip_rows, comment, quotes, decimal, columns, member, "
                 "id_column, features, fill, missing, time_format, time_unit, dangling, repeated",
                 [&](const std::string& key, const Node& value) {
                   if (key == "files") {
                     table.paths = read_paths(value);
                   } else if (key == "columns" && value.IsSequence()) {
                     table.options.columns = texts_of(value);
                   } else if (key == "missing") {
                     table.options.missing = texts_of(value);
                   } else if (key == "features" && !value.IsScalar()) {
                     table.options.features = read_chosen(value);
                   } else if (value.IsMap()) {
                     return read_by_column(key, value, table.options.of_columns);
                   } else {
                     const std::string text = text_of(value);
                     return at(value, [&] { return table.options.set(key, text); });
                   }
                   return true;
                 });
    if (table.paths.empty()) refuse_at(node, "files is missing");
    return table;
  }

  // A list of columns, or a mapping from each feature to its columns.
  static std::vector<ChosenFeature> read_chosen(const Node& node) {
    std::vector<ChosenFeature> chosen;
    if (node.IsSequence()) {
      for (const Node& column : node) chosen.push_back({text_of(column), {text_of(column)}});
      return chosen;
    }
    for_each_key(node, "names of features", [&](const std::string& name, const Node& columns) {
      chosen.push_back({name, texts_of(columns)});
      return true;
    });
    return chosen;
  }

  static bool read_by_column(const std::string& option, const Node& node, ColumnOptions& options) {
    bool is_known = true;
    for_each_key(node, "names of columns", [&](const std::string& column, const Node& value) {
      const std::string text = text_of(value);
      is_known = at(value, [&] { return options.set(option, column, text); });
      return true;
    });
    return is_known;
  }

  std::vector<NamedFiles> read_named(const Node& node) const {
    std::vector<NamedFiles> named;
    for_each_key(node, "names of features", [&](const std::string& name, const Node& files) {
      named.push_back({name, read_table(files)});
      return true;
    });
    return named;
  }

  NodeFiles read_nodes(const std::string& name, const Node& node) const {
    NodeFiles nodes{name};
    std::optional<std::string> id_column;
    for_each_key(node, "table, id_column, ids, count, first_id, features, splits, assignment",
                 [&](const std::string& key, const Node& value) {
                   if (key == "table")
                     nodes.table = read_table(value);
                   else if (key == "id_column")
                     id_column = text_of(value);
                   else if (key == "ids")
                     nodes.id_kind = at(value, [&] { return parse_id_kind(value.Scalar()); });
                   else if (key == "count")
                     nodes.count = integer_of(value);
                   else if (key == "first_id")
                     nodes.first_id = integer_of(value);
                   else if (key == "features")
                     nodes.features = read_named(value);
                   else if (key == "splits")
                     nodes.splits = read_named(value);
                   else if (key == "assignment")
                     nodes.assignment = read_table(value);
                   else
                     return false;
                   return true;
                 });
    if (nodes.table && id_column) nodes.table->options.id_column = id_column;
    return nodes;
  }

  EdgeFiles read_edges(const Node& node) const {
    EdgeFiles edges;
    std::vector<std::string> name;
    for_each_key(node,
                 "relation, table, src_column, dst_column, relation_column, src, dst, undirected, "
                 "features, splits",
                 [&](const std::string& key, const Node& value) {
                   if (key == "relation")
                     name = texts_of(value);
                   else if (key == "table")
                     edges.table = read_table(value);
                   else if (key == "src_column")
                     edges.columns.source = text_of(value);
                   else if (key == "dst_column")
                     edges.columns.destination = text_of(value);
                   else if (key == "relation_column")
                     edges.columns.relation = text_of(value);
                   else if (key == "src")
                     edges.sources = read_table(value);
                   else if (key == "dst")
                     edges.destinations = read_table(value);
                   else if (key == "undirected")
                     edges.undirected = read_flag(value);
                   else if (key == "features")
                     edges.features = read_named(value);
                   else if (key == "splits")
                     edges.splits = read_named(value);
                   else
                     return false;
                   return true;
                 });
    if (name.size() != 3) refuse_at(node, "give relation: [source type, name, destination type]");
    edges.name = {name[0], name[1], name[2]};
    if (edges.sources.has_value() != edges.destinations.has_value() ||
        edges.table.has_value() == edges.sources.has_value())
      refuse_at(node, "give either table, or src and dst");
    return edges;
  }

  static bool read_flag(const Node& node) {
    if (bool flag = false; YAML::convert<bool>::decode(node, flag)) return flag;
    refuse_at(node, quote(text_of(node)) + " is neither true nor false");
  }

  std::string folder_;
  bool any_path_;
};

}  // namespace

GraphFiles read_graph_yaml(const std::string& path, bool any_path) {
  const std::string text = read_file_or_object(path);
  return within(quote(path), [&] {
    try {
      const std::vector<Node> documents = YAML::LoadAll(text);
      if (documents.size() != 1)
        refuse("it has {} YAML documents, and must have one", documents.size());
      return YamlReader(path, any_path).read(documents.front());
    } catch (const YAML::Exception& exception) {
      refuse("line {}: it is not YAML: {}", exception.mark.line + 1, quote(exception.msg));
    }
  });
}

}  // namespace graphfeed
