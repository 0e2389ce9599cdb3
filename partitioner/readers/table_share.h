#pragma once

#include <map>

#include "graphfeed/partitioner/readers/table_use.h"

// Reads a graph's input tables in shares, one process for each share, and interprets them as
// load_graph() does.
namespace graphfeed {

enum class TableRole {
  kNodes,
  kNodeFeature,
  kAssignment,
  kNodeSplit,
  kEdges,
  kSources,
  kDestinations,
  kEdgeFeature,
  kEdgeSplit,
};

struct GraphTable {
  TableRole role;
  size_t owner;      // The position of its node type or relation in the GraphFiles.
  std::string name;  // Of a feature or a split.
  TableFiles files;
  std::vector<std::string> id_types;  // The node type of each column of IDs that it may have.
};

// The tables of each type and relation are in the order of its features.
std::vector<GraphTable> list_tables(const GraphFiles& graph);

// Facts about a whole table that a share cannot know from its own rows. If shares disagree, they
// are read again with their combined findings.
struct SharedFindings {
  std::map<std::string, std::string> signs_of_strings;  // By node type.
  std::map<std::string, bool> key_columns;  // Whether each key of KEY=VALUE folders has text.
  // By the position of a feature: a sample row of each form that its cells have in any share.
  std::map<size_t, std::vector<Cells>> specimens;
};

// Reads one share of one input table: some of its files, or a stream of some of its rows.
class TableShare {
 public:
  // `table.files` has only the share's files, or its stream.
  TableShare(const GraphFiles& graph, const GraphTable& table, SharedFindings known,
             Workspace& workspace);

  // Even if this throws, `found` may hold findings with which a retry would succeed.
  void read();

  std::string label;
  // The ID columns, then the features. Empty if all files are empty.
  std::vector<std::string> columns;
  SharedFindings found;
  TableContents contents;  // A missing ID is kMissing.
  // For each ID column that has strings, the strings that its numbers stand for.
  std::vector<std::optional<StringsInput>> strings;
  std::string doubt;  // Why there may be one row too many, if the rows are matched by position.

 private:
  void unify(size_t feature, Cells& cells);

  const SharedFindings known_;
  Workspace& workspace_;
  std::vector<std::string> id_types_;
  std::map<std::string, IdColumns> ids_;
  std::optional<TableUse> use_;
};

}  // namespace graphfeed
