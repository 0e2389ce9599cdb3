#pragma once

#include <map>

#include "graphfeed/partitioner/readers/table_use.h"

// Reads a graph's tables in shares, each in a process of its own, to the meanings of load_graph().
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

// Those of each type and relation are in the order of their features.
std::vector<GraphTable> list_tables(const GraphFiles& graph);

// What a share cannot know from its own rows. Shares that find otherwise than others are read again
// with this.
struct SharedFindings {
  std::map<std::string, std::string> signs_of_strings;  // By node type.
  std::map<std::string, bool> key_columns;  // Whether each of the folders' keys has text.
  // By the position of a feature: a row of each form that its cells have in any share.
  std::map<size_t, std::vector<Cells>> specimens;
};

class TableShare {
 public:
  // `table.files` has only the share's files, or its stream.
  TableShare(const GraphFiles& graph, const GraphTable& table, SharedFindings known,
             Workspace& workspace);

  // If it throws, `found` may still have what would mend that.
  void read();

  std::string label;
  std::vector<std::string> columns;  // Those of IDs, and then the features. Empty if files are.
  SharedFindings found;
  TableContents contents;  // A missing ID is kMissing.
  // For each column of IDs that are strings: those that it numbers.
  std::vector<std::optional<StringsInput>> strings;
  std::string doubt;  // Why its rows may be one too many, if they go by position.

 private:
  void unify(size_t feature, Cells& cells);

  const SharedFindings known_;
  Workspace& workspace_;
  std::vector<std::string> id_types_;
  std::map<std::string, IdColumns> ids_;
  std::optional<TableUse> use_;
};

}  // namespace graphfeed
