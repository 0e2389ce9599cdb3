#pragma once

#include "graphfeed/partitioner/readers/arrow/columns.h"
#include "graphfeed/partitioner/readers/arrow_readers.h"

namespace graphfeed {

// A table whose columns have Arrow's types. It is read a column at a time, so that a wide one
// takes no more memory than a narrow one.
class TypedTable : public InputTable {
 public:
  std::vector<Cells> read(const std::vector<ColumnRequest>& requests, Workspace& workspace) final;
  std::string sign_of_strings(size_t column) final;

 protected:
  static constexpr int64_t kRowsToPeekAt = 256;

  // Call it from the constructor, once first_rows() works.
  void describe_columns(const arrow::Schema& schema, bool has_rows);
  // Converts a run of one column that starts at `first_row`.
  Cells read_run(const ArrowColumn& run, uint64_t first_row, const ColumnRequest& request,
                 arrow::MemoryPool* pool) const;

  virtual ArrowColumn first_rows(size_t column) = 0;
  // Each request is for one column. Returns each column's runs of rows, in order.
  virtual std::vector<std::vector<Cells>> read_columns(const std::vector<ColumnRequest>& requests,
                                                       Workspace& workspace) = 0;

 private:
  std::vector<std::string> stored_names_;
};

// Chooses how many rows to take at once, so that a run has about a megabyte whatever its rows are.
class RunSizer {
 public:
  explicit RunSizer(const arrow::DataType& type);

  int64_t rows() const { return rows_; }
  void observe(uint64_t rows, uint64_t bytes);

 private:
  int64_t rows_;
};

std::unique_ptr<InputTable> open_parquet_table(const FileToRead& given, const Workspace& workspace);
// Opens Arrow's IPC file format, which includes Feather, or its stream format.
std::unique_ptr<InputTable> open_ipc_table(const FileToRead& given, bool is_stream,
                                           const Workspace& workspace);
std::unique_ptr<InputTable> open_stream_table(ArrowArrayStream& stream, const std::string& label,
                                              const Workspace& workspace);

}  // namespace graphfeed
