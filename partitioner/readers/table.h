#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/readers/string_numbering.h"

namespace graphfeed {

// Each overrides one thing that is otherwise inferred.
struct ReadingOptions {
  // By the name of its flag, with an underscore for a dash. Returns false if there is no such.
  bool set(const std::string& name, const std::string& value);

  std::optional<char> separator;  // A space stands for any run of spaces and tabs.
  std::optional<bool> header;
  std::optional<uint64_t> skip_rows;
  std::optional<std::string> comment;  // Empty for none.
  std::optional<bool> quotes;
  std::optional<char> decimal;
  std::optional<std::string> member;  // Of a .npz file.
  // A name for each column. "-" leaves one out, "x*3" stands for three and "x*" for all the rest.
  // "x:text" makes categories of any values.
  std::vector<std::string> columns;
};

// One table, in one file or cut by rows into several.
struct TableFiles {
  std::vector<std::string> paths;
  ReadingOptions options;
  std::map<std::string, ReadingOptions> options_of;  // For a file that differs from the others.
};

enum class Purpose { kEdges, kNodes, kValues };

// What a column holds, as far as the start of its file shows.
struct TableColumn {
  std::string name;  // Empty if it has none.
  bool is_text = false;
  bool is_spacer = false;  // Empty in every row, as spreadsheets and Gephi have.
  bool has_values = true;  // False if the file has no rows.
  std::string time_unit;
  bool has_leading_zeros = false;
  bool has_distinct_integers = false;
};

// What a file says of the graph as a whole.
struct Declarations {
  bool symmetric = false;
  bool bipartite = false;  // Sources and destinations are numbered apart.
  int64_t first_id = 0;
  std::optional<int64_t> sources;
  std::optional<int64_t> destinations;
};

enum class ReadAs { kValues, kIds, kCategories };

struct ColumnRequest {
  std::vector<size_t> columns;  // Several make a matrix, of values.
  ReadAs as = ReadAs::kValues;
  StringNumbering* strings = nullptr;  // For categories, and for IDs that are strings.
  bool kind_was_given = false;         // Then "007" may be an integer ID.
};

// The cells of one request, or of some of its rows.
struct Cells {
  Rows rows;
  // Numbers from text have no dtype until all are known; these say which would hold them.
  bool from_text = false;
  bool fits_float32 = true;
  bool fits_float64 = true;
};

class InputTable {
 public:
  virtual ~InputTable() = default;

  // Reads the file once, to scratch files where need be. Errors name it.
  virtual std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                                  Workspace& workspace) = 0;

  bool has_names() const;

  std::string label;  // For messages: the quoted path.
  std::string form;   // What was inferred, in words.
  std::vector<TableColumn> columns;
  Declarations declared;
  // The first row is 0, 1, 2 and so on, which is also the header that pandas gives unnamed columns.
  bool numbered_first_row = false;
  // Whether leaving out a row of empty cells would move later rows to other nodes or edges.
  bool rows_go_by_position = false;
  std::shared_ptr<ScratchFile> scratch;  // Set it before reading. Many files share one.
};

// Files are told apart by their content. A folder stands for the files in it.
std::unique_ptr<InputTable> open_table(const TableFiles& files, Purpose purpose,
                                       Workspace& workspace);

}  // namespace graphfeed
