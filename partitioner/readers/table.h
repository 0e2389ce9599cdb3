#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/readers/cells.h"
#include "graphfeed/partitioner/readers/table_options.h"
#include "graphfeed/partitioner/readers/warehouse_layout.h"

namespace graphfeed {

enum class Purpose { kEdges, kNodes, kValues, kIdList };

// What a column holds, as far as the start of its file shows.
struct TableColumn {
  std::string name;  // Empty if it has none.
  bool is_text = false;
  bool is_spacer = false;  // Empty in every row, as spreadsheets and Gephi have.
  bool has_values = true;  // False if the file has no rows.
  bool has_distinct_integers = false;
  bool is_index = false;       // Of a pandas frame.
  bool is_added = false;       // It is not among the file's own.
  bool is_folder_key = false;  // From a folder named KEY=VALUE.
};

// What a file says of the graph as a whole.
struct Declarations {
  bool symmetric = false;
  bool bipartite = false;  // Sources and destinations are numbered apart.
  int64_t first_id = 0;
  std::optional<int64_t> sources;
  std::optional<int64_t> destinations;
  bool is_triangle = false;          // It is half of a matrix, whose diagonal has no mirror image.
  std::optional<DTypeKind> weights;  // Whether they are integers or floats.
};

class InputTable {
 public:
  virtual ~InputTable() = default;

  // Reads the file once, to scratch files where need be. Errors name it. The cells are not settled.
  virtual std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                                  Workspace& workspace) = 0;
  // What the first rows have that integer IDs cannot hold, such as "leading zeros", or nothing.
  virtual std::string sign_of_strings(size_t column) = 0;

  bool has_names() const {
    return std::ranges::any_of(
        columns, [](const TableColumn& each) { return !each.name.empty() && !each.is_added; });
  }

  std::string label;  // For messages: the quoted path.
  std::string form;   // What was inferred, in words.
  std::vector<TableColumn> columns;
  Declarations declared;
  bool is_text_file = false;
  bool header_was_inferred = false;
  // The first row is 0, 1, 2 and so on, which is also the header that pandas gives unnamed columns.
  bool numbered_first_row = false;
  // Whether leaving out a row of empty cells would move later rows to other nodes or edges.
  bool rows_go_by_position = false;
  // If so, after reading: the place of a blank line that may or may not stand for a row.
  std::string doubtful_line;
  bool checks_spacers = true;            // Whether a value in one that is not read is refused.
  std::shared_ptr<ScratchFile> scratch;  // Set it before reading. Many files share one.
};

// One table: in one file, cut by rows into several, or in memory.
struct TableFiles {
  std::vector<std::string> paths;
  ReadingOptions options;
  std::map<std::string, ReadingOptions> options_of;  // For a file that differs from the others.
  std::string base;                                  // Where relative paths start.
  std::function<std::unique_ptr<InputTable>(Purpose, Workspace&)> open;  // In place of paths.
  bool has_own_keys = false;  // Whether a folder that is given as KEY=VALUE has that key.

  // Some of the files that `paths` stand for, to be read in their place. The `model` is the table's
  // first, which names the columns and is not read.
  std::optional<std::vector<TableFile>> share;
  std::optional<TableFile> model;
};

// Files are told apart by their content. A folder stands for the files in it. The result is null
// for a share whose files are all empty.
std::unique_ptr<InputTable> open_table(const TableFiles& files, Purpose purpose,
                                       Workspace& workspace);

}  // namespace graphfeed
