#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/readers/records.h"
#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

// The cells that one request got from one block.
struct BlockCells {
  std::optional<DType> dtype;    // Of the numbers: int64, bool or float64.
  std::vector<int64_t> numbers;  // Row-major. Floats are kept as their bits.
  std::vector<std::string_view> strings;
};

// Parses whole rows of a text file. It needs nothing from other blocks, so many can run at once.
class BlockParser {
 public:
  // Reads may go so far beyond the text.
  static constexpr size_t kPadding = 8;

  BlockParser(const Dialect& dialect, const std::vector<ColumnRequest>& requests);

  // `text` ends with a line's end, and must outlive the strings. Stops before row `most_rows`, or
  // at the first error. Rows of empty cells are left out, but with `by_position` only at the very
  // end.
  void parse(std::string_view text, bool by_position, bool is_last,
             uint64_t most_rows = UINT64_MAX);

  std::vector<BlockCells> cells;  // Per request.
  uint64_t rows = 0;
  uint64_t lines = 0;  // Before the place where it stopped.
  uint64_t comments = 0;
  uint64_t repeated_headers = 0;
  bool stopped_early = false;
  std::optional<Error> error;

 private:
  // Where one column's fields go.
  struct Target {
    const ColumnRequest* request = nullptr;  // Null if the column is left out.
    BlockCells* cells = nullptr;
    size_t stride = 0;
    size_t position = 0;
  };

  void make_room();
  const char* parse_plain_row(const char* next, const char* end);
  bool is_comment(std::string_view line);
  bool take_row(std::string_view& text, bool keeps_empty_cells);
  void store(const Target& target, std::string_view field);
  void store_value(const Target& target, std::string_view field);
  int64_t to_id(const ColumnRequest& request, std::string_view field) const;

  const Dialect& dialect_;
  std::vector<Target> targets_;
  std::array<bool, 256> may_start_plain_row_{};
  uint64_t room_ = 0;
  Record record_;
  std::deque<std::string> kept_;
  std::string_view text_;
};

}  // namespace graphfeed
