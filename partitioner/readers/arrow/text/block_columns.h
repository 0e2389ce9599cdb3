#pragma once

#include <arrow/csv/options.h>

#include "graphfeed/partitioner/readers/arrow/columns.h"
#include "graphfeed/partitioner/readers/arrow/text/tidying.h"

namespace arrow::csv {
class BlockParser;
}  // namespace arrow::csv

namespace graphfeed {

// One block's columns, as Arrow parses them. Most blocks go to Arrow unchanged. A block with
// anything but plain rows goes through tidy() first, which may throw.
class BlockColumns {
 public:
  BlockColumns(const Block& block, const Dialect& dialect, bool by_position);
  ~BlockColumns();

  int64_t rows() const;
  // Empty if the block was plain.
  const TidyBlock& tidied() const { return tidied_; }
  // The first row that has a value in the column.
  std::optional<uint64_t> first_filled(size_t column) const;

  // As int64 or float64 where that is sure to be right, and otherwise as strings.
  ArrowColumn column(const ColumnRequest& request, const ColumnChoice& choice) const;

 private:
  bool parse(std::string_view text, const arrow::csv::ParseOptions& options);
  bool parse_as_it_is(const Block& block, bool by_position);
  bool has_plain_cells(size_t column);
  // Null unless every cell is such a number.
  template <typename Type, typename Parser>
  ArrowColumn numbers(size_t column, Parser parser) const;
  ArrowColumn strings(size_t column) const;

  const Dialect& dialect_;
  char decimal_;
  std::unique_ptr<arrow::csv::BlockParser> parser_;
  TidyBlock tidied_;
  // By column: whether a cell is like "007", "0x7" or "+7", which Arrow would parse too leniently.
  std::vector<bool> needs_care_;
};

}  // namespace graphfeed
