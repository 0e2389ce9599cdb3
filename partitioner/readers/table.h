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
  std::string name;  // Empty if the column has no name.
  bool is_text = false;
  bool is_spacer = false;  // Empty in every row, as in some spreadsheet and Gephi exports.
  bool has_values = true;  // False if the file has no rows.
  bool has_distinct_integers = false;
  bool is_index = false;       // The index of a pandas frame.
  bool is_added = false;       // Not stored in the file itself.
  bool is_folder_key = false;  // From a folder named KEY=VALUE.
};

// What a file says of the graph as a whole.
struct Declarations {
  bool symmetric = false;
  bool bipartite = false;  // Sources and destinations are numbered separately.
  int64_t first_id = 0;
  std::optional<int64_t> sources;
  std::optional<int64_t> destinations;
  bool is_triangle = false;          // Half of a matrix, whose diagonal has no mirror image.
  std::optional<DTypeKind> weights;  // Whether they are integers or floats.
};

// An open input table of any format. Its columns are known once it is opened, and read() gets their
// values. Not thread-safe.
class InputTable {
 public:
  virtual ~InputTable() = default;

  // Reads the file once, into scratch files if needed. Errors name the file. The caller must still
  // settle() the cells.
  virtual std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                                  Workspace& workspace) = 0;
  // Why the column's first rows cannot be integer IDs, such as "leading zeros", or else empty.
  virtual std::string sign_of_strings(size_t column) = 0;

  bool has_names() const {
    return std::ranges::any_of(
        columns, [](const TableColumn& each) { return !each.name.empty() && !each.is_added; });
  }

  std::string label;  // For messages: the quoted path.
  std::string form;   // The inferred format, in words.
  std::vector<TableColumn> columns;
  Declarations declared;
  bool is_text_file = false;
  bool header_was_inferred = false;
  // The first row is 0, 1, 2 and so on, which is also the header that pandas gives unnamed columns.
  bool numbered_first_row = false;
  // Whether leaving out a row of empty cells would move later rows to other nodes or edges.
  bool rows_go_by_position = false;
  // Set by read(): the location of a blank line that may or may not stand for a row, if any.
  std::string doubtful_line;
  bool checks_spacers = true;  // Whether a value in a spacer column that is not read is an error.
  std::shared_ptr<ScratchFile> scratch;  // Set it before reading. Many files share one.
};

// Where one input table is: in one file, split by rows over several, or in memory.
struct TableFiles {
  std::vector<std::string> paths;
  ReadingOptions options;
  // By path, for files that differ from the others.
  std::map<std::string, ReadingOptions> options_of;
  std::string base;  // Where relative paths start.
  std::function<std::unique_ptr<InputTable>(Purpose, Workspace&)> open;  // Replaces `paths`.
  bool has_own_keys = false;  // Whether a KEY=VALUE folder in `paths` itself gives a key.

  // A subset of the table's files, to read instead of all. `model` is the table's first file, which
  // gives the column names but no rows.
  std::optional<std::vector<TableFile>> share;
  std::optional<TableFile> model;
};

// Opens an input table, and detects each file's format from its content. A folder stands for the
// files in it. Returns null for a share whose files are all empty.
std::unique_ptr<InputTable> open_table(const TableFiles& files, Purpose purpose,
                                       Workspace& workspace);

}  // namespace graphfeed
