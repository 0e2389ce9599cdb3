#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/paths.h"
#include "graphfeed/partitioner/readers/fields.h"
#include "graphfeed/partitioner/readers/graph_files.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;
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
  if (const auto integer = parse_integer(text_of(node))) return *integer;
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
      : folder_(fs::path(path).parent_path()), any_path_(any_path) {}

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
    std::vector<std::string> paths;
    for (const std::string& given : texts_of(node)) {
      for (const std::string& path : expand_path(given, folder_)) {
        if (!any_path_ && !lies_within(path, folder_))
          refuse_at(node, quote(given) +
                              " leads out of this file's folder; to allow that, give --any-path");
        // The files of a folder that a pattern matched would not be checked.
        if (std::error_code unreadable; fs::is_directory(path, unreadable))
          refuse_at(node, quote(path) + " is a folder within a folder");
        paths.push_back(path);
      }
    }
    return paths;
  }

  TableFiles read_table(const Node& node) const {
    if (!node.IsMap()) return {read_paths(node)};
    TableFiles table;
    for_each_key(node,
                 "files, separator, header, skip_rows, comment, quotes, decimal, columns, member",
                 [&](const std::string& key, const Node& value) {
                   if (key == "files") {
                     table.paths = read_paths(value);
                   } else if (key == "columns" && value.IsSequence()) {
                     table.options.columns = texts_of(value);
                   } else {
                     const std::string text = text_of(value);
                     return at(value, [&] { return table.options.set(key, text); });
                   }
                   return true;
                 });
    if (table.paths.empty()) refuse_at(node, "files is missing");
    return table;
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
    for_each_key(node, "table, id_column, ids, count, first_id, features, splits, assignment",
                 [&](const std::string& key, const Node& value) {
                   if (key == "table")
                     nodes.table = read_table(value);
                   else if (key == "id_column")
                     nodes.id_column = text_of(value);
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
    return nodes;
  }

  EdgeFiles read_edges(const Node& node) const {
    EdgeFiles edges;
    std::vector<std::string> name;
    for_each_key(node,
                 "relation, table, src_column, dst_column, src, dst, undirected, features, splits",
                 [&](const std::string& key, const Node& value) {
                   if (key == "relation")
                     name = texts_of(value);
                   else if (key == "table")
                     edges.table = read_table(value);
                   else if (key == "src_column")
                     edges.source_column = text_of(value);
                   else if (key == "dst_column")
                     edges.destination_column = text_of(value);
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

  fs::path folder_;
  bool any_path_;
};

}  // namespace

GraphFiles read_graph_yaml(const std::string& path, bool any_path) {
  const std::string text = read_file(path);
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
