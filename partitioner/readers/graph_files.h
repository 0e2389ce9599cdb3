#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/readers/column_roles.h"

// Describes which files hold a graph. Flags, GRAPH.yaml and OGB's folders are all turned into this.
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
  // Whether the files are changes to a partition folder, whose stored nodes they need not list.
  bool is_stored = false;
};

struct EdgeFiles {
  RelationName name;
  std::optional<TableFiles> table;    // The ends, and a feature in each other column.
  EdgeColumns columns;                // The values of a relation column replace "*" in `name`.
  std::optional<TableFiles> sources;  // These two lists are an alternative to `table`.
  std::optional<TableFiles> destinations;
  std::optional<bool> undirected;  // By default, as the file declares.
  std::vector<NamedFiles> features;
  std::vector<NamedFiles> splits;
  std::optional<uint64_t> count;  // How many edges the table must have.
};

struct GraphFiles {
  bool typed = false;
  std::vector<NodeFiles> node_types;
  std::vector<EdgeFiles> relations;
  ColumnOptions of_columns;               // For every table that has such a column.
  const PartitionBook* stored = nullptr;  // The graph that the files change, if any.
};

// Adds the node types that only relations mention.
void list_mentioned_types(GraphFiles& files);
// A NodeFiles with no files yet, set up to read files about a partition folder's stored nodes.
NodeFiles stored_nodes(const NodeTypeSchema& stored);
// Sets up `files` to be read as changes to `stored`.
void read_as_changes(GraphFiles& files, const PartitionBook& stored);

// Reads the files, and reports all that it infers as notes. Throws on invalid or ambiguous input.
GraphInput load_graph(const GraphFiles& files, Workspace& workspace);

// The first says whether the path is a .yaml file or an OGB folder. The second lists its files.
bool describes_graph(const std::string& path);
GraphFiles list_described_graph(const std::string& path, bool any_path, Workspace& workspace);

// Unless `any_path`, the files must be within the YAML file's folder.
GraphFiles read_graph_yaml(const std::string& path, bool any_path);

// `path` is the folder of a data set, or its `raw` folder.
bool is_ogb_folder(const std::string& path);
GraphFiles list_ogb_folder(const std::string& path, Workspace& workspace);

}  // namespace graphfeed
