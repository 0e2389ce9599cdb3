#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/readers/column_roles.h"

// Which files hold a graph. Flags, GRAPH.yaml and OGB's folders all come down to this.
namespace graphfeed {

class PartitionBook;

enum class IdKind { kInteger, kString };

IdKind parse_id_kind(const std::string& name);

struct NamedFiles {
  std::string name;
  TableFiles files;
};

struct NodeFiles {
  std::string name;
  std::optional<int64_t> count;
  std::optional<int64_t> first_id;
  std::optional<IdKind> id_kind;
  std::optional<TableFiles> table;  // IDs, and a feature in each other column.
  std::vector<NamedFiles> features;
  std::vector<NamedFiles> splits;
  std::optional<TableFiles> assignment;
  // Whether the files are about a partition folder, which has nodes that they need not list.
  bool is_stored = false;
};

struct EdgeFiles {
  RelationName name;
  std::optional<TableFiles> table;  // The ends, and a feature in each other column.
  EdgeColumns columns;  // With one for relations, its values take the place of "*" in the name.
  std::optional<TableFiles> sources;  // These two in place of a table.
  std::optional<TableFiles> destinations;
  std::optional<bool> undirected;  // By default, as the file declares.
  std::vector<NamedFiles> features;
  std::vector<NamedFiles> splits;
  std::optional<uint64_t> count;  // That the table must have.
};

struct GraphFiles {
  bool typed = false;
  std::vector<NodeFiles> node_types;
  std::vector<EdgeFiles> relations;
  ColumnOptions of_columns;               // For every table that has such a column.
  const PartitionBook* stored = nullptr;  // The graph that the files are about, if there is one.
};

// Lists the node types that only relations mention too.
void list_mentioned_types(GraphFiles& files);
// No files yet, but what is needed to read those about the nodes that a folder has.
NodeFiles stored_nodes(const NodeTypeSchema& stored);
// Has the files be read as changes to `stored`.
void read_as_changes(GraphFiles& files, const PartitionBook& stored);

// Tells the workspace all that it infers.
GraphInput load_graph(const GraphFiles& files, Workspace& workspace);

// Whether it is a .yaml file or an OGB folder, and the files that it stands for.
bool describes_graph(const std::string& path);
GraphFiles list_described_graph(const std::string& path, bool any_path, Workspace& workspace);

// Unless `any_path`, the files must be within the YAML file's folder.
GraphFiles read_graph_yaml(const std::string& path, bool any_path);

// The folder of a data set, or its `raw` folder.
bool is_ogb_folder(const std::string& path);
GraphFiles list_ogb_folder(const std::string& path, Workspace& workspace);

}  // namespace graphfeed
