#include "graphfeed/partitioner/readers/parquet_table.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/module.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/cells.h"
#include "graphfeed/partitioner/readers/fields.h"
#include "graphfeed/partitioner/readers/parquet_file.h"

namespace graphfeed {
namespace {

ParquetFile* open_parquet_file(const std::string& path) {
  void* const opener = find_in_module("graphfeed-parquet.so", "graphfeed_open_parquet");
  return reinterpret_cast<decltype(&graphfeed_open_parquet)>(opener)(path.c_str());
}

int64_t number_of(std::string_view string, const ColumnRequest& request) {
  if (string.empty() && request.as == ReadAs::kIds) refuse("a value is missing");
  if (request.strings) return request.strings->number(string);
  if (const auto integer = parse_integer(string)) return *integer;
  refuse("{} is not a 64-bit integer", quote(string));
}

class ParquetTable : public InputTable {
 public:
  explicit ParquetTable(const std::string& path) : path_(path) {
    form = "Parquet";
    const std::unique_ptr<ParquetFile> file(open_parquet_file(path));
    rows_ = file->rows();
    const std::vector<ParquetFile::Column> found = file->columns();
    for (const auto& [name, is_text, is_integer, time_unit] : found) {
      TableColumn& column = columns.emplace_back(name, is_text);
      column.time_unit = time_unit;
      // No value has been read, but a column of integers before others is likely enough a key.
      column.has_distinct_integers = is_integer && !found.back().is_integer;
    }
    stored_ = columns;
  }

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                          Workspace& workspace) override {
    uint64_t count = 0;
    for (const ColumnRequest& request : requests) count += request.columns.size();
    workspace.begin("reading " + label, count * rows_);
    const std::unique_ptr<ParquetFile> file(open_parquet_file(path_));
    std::vector<Cells> cells;
    for (const ColumnRequest& request : requests) {
      std::vector<Rows> chosen;
      for (const size_t column : request.columns) {
        const std::string place = label + ": column " + quote(stored_[column].name);
        chosen.push_back(
            within(place, [&] { return read_column(*file, column, request, workspace); }));
      }
      const bool numbered = request.strings && stored_[request.columns.front()].is_text;
      cells.push_back(numbered ? Cells{chosen.front()} : within(label, [&] {
        return cells_of(chosen, request, workspace);
      }));
    }
    return cells;
  }

 private:
  Rows read_column(ParquetFile& file, size_t column, const ColumnRequest& request,
                   Workspace& workspace) {
    const uint64_t offset = scratch->size();
    Rows kept;
    file.read(column, [&](const ParquetFile::Run& run) {
      const Array array =
          run.strings.empty() ? run.numbers : number_strings(run, request, kept.count());
      const Rows fresh(array);
      if (kept.count() > 0 && fresh.row_shape() != kept.row_shape())
        refuse("row {}: its list differs in length from those before it", kept.count());
      scratch->append(array.bytes());
      std::vector<int64_t> shape = array.shape;
      shape.front() += kept.shape.front();
      kept = rows_in(scratch, offset, array.dtype, shape);
      workspace.advance(array.rows());
    });
    if (kept.count() != rows_) refuse("it has {} rows of the file's {}", kept.count(), rows_);
    return located_in(kept, path_);
  }

  static Array number_strings(const ParquetFile::Run& run, const ColumnRequest& request,
                              uint64_t first_row) {
    std::vector<int64_t> numbers;
    try {
      for (const std::string_view string : run.strings)
        numbers.push_back(number_of(string, request));
    } catch (const Error& error) {
      throw error.within(std::format("row {}", first_row + numbers.size()));
    }
    return make_array(DType::kInt64, std::move(numbers));
  }

  std::string path_;
  uint64_t rows_ = 0;
  std::vector<TableColumn> stored_;  // Before any renaming.
};

}  // namespace

std::unique_ptr<InputTable> open_parquet_table(const std::string& path) {
  return std::make_unique<ParquetTable>(path);
}

}  // namespace graphfeed
