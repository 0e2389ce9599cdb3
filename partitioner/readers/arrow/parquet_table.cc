#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/added_columns.h"
#include "graphfeed/partitioner/readers/arrow/arrow_io.h"
#include "graphfeed/partitioner/readers/arrow/typed_table.h"

namespace graphfeed {
namespace {

using Reader = std::shared_ptr<parquet::arrow::FileReader>;
using Metadata = std::shared_ptr<parquet::FileMetaData>;

constexpr const char* kComplaint = "it cannot be read as Parquet";

// Parquet's reader both throws errors and returns them.
template <typename Action>
auto reading(Action action) {
  try {
    return checked(action(), kComplaint);
  } catch (const parquet::ParquetException& error) {
    fail(ErrorCode::kDamagedData, "{}: {}", kComplaint, quote(error.what()));
  }
}

// No footer is kept between calls, as a table may have many thousands of files.
class ParquetTable : public TypedTable {
 public:
  ParquetTable(const FileToRead& given, const Workspace& workspace)
      : file_(given.file), pool_(bounded_pool(workspace)) {
    form = "Parquet";
    opened_ = open();
    check(opened_->GetSchema(&schema), kComplaint);
    describe_columns(*schema, opened_->parquet_reader()->metadata()->num_rows() > 0);
    opened_.reset();
  }

  std::shared_ptr<arrow::Schema> schema;

 private:
  // The reader streams the file page by page.
  Reader open(const Metadata& metadata = nullptr) const {
    parquet::ReaderProperties pages(pool_.get());
    pages.enable_buffered_stream();
    pages.set_buffer_size(file_->is_remote() ? 4 * kMiB : 64 * kKiB);
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties batches(false);
    batches.set_pre_buffer(false);
    batches.set_coerce_int96_timestamp_unit(int96_unit_);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(as_arrow_file(file_, pool_.get()), pages, metadata), kComplaint);
    return checked(builder.memory_pool(pool_.get())->properties(batches)->Build(), kComplaint);
  }

  // `visit` returns how many bytes it produced from the run, or nullopt to stop.
  template <typename Visit>
  void for_each_run(const Reader& reader, size_t column, Visit visit) const {
    std::unique_ptr<parquet::arrow::ColumnReader> runs;
    const int position = static_cast<int>(column);
    reading([&]() -> arrow::Result<bool> {
      ARROW_RETURN_NOT_OK(reader->GetColumn(position, &runs));
      return true;
    });
    const arrow::DataType& type = *schema->field(position)->type();
    for (RunSizer sizer(type);;) {
      const auto chunks = reading([&]() -> arrow::Result<std::shared_ptr<arrow::ChunkedArray>> {
        std::shared_ptr<arrow::ChunkedArray> next;
        ARROW_RETURN_NOT_OK(runs->NextBatch(sizer.rows(), &next));
        if (next && !is_text(type)) ARROW_RETURN_NOT_OK(next->ValidateFull());
        return next;
      });
      if (!chunks || chunks->length() == 0) return;
      uint64_t bytes = 0;
      for (const ArrowColumn& run : chunks->chunks()) {
        if (run->length() == 0) continue;
        const std::optional<uint64_t> made = visit(run);
        if (!made) return;
        const uint64_t held =
            type.id() == arrow::Type::DICTIONARY ? 0 : arrow::util::TotalBufferSize(*run);
        bytes += std::max(*made, held);
      }
      sizer.observe(chunks->length(), bytes);
    }
  }

  ArrowColumn first_rows(size_t column) override {
    ArrowColumn first = std::make_shared<arrow::NullArray>(0);
    for_each_run(opened_ ? opened_ : open(), column, [&](const ArrowColumn& run) {
      first = run->Slice(0, kRowsToPeekAt);
      return first->null_count() == first->length() ? std::optional<uint64_t>(0) : std::nullopt;
    });
    return first;
  }

  // Spark's INT96 times could overflow in nanoseconds, which hold only the years 1678 to 2261.
  void choose_int96_unit(const Metadata& metadata, const std::vector<ColumnRequest>& requests) {
    constexpr int64_t kMostMicroseconds = INT64_MAX / 1000;
    int96_unit_ = arrow::TimeUnit::MICRO;
    for (const ColumnRequest& request : requests) {
      const size_t column = request.columns[0].position;
      const auto& node = *metadata->schema()->group_node()->field(static_cast<int>(column));
      if (!node.is_primitive() ||
          static_cast<const parquet::schema::PrimitiveNode&>(node).physical_type() !=
              parquet::Type::INT96)
        continue;
      bool fits = true;
      for_each_run(open(metadata), column, [&](const ArrowColumn& run) {
        for (const std::optional<int64_t> time : static_cast<const arrow::TimestampArray&>(*run))
          fits &= time.value_or(0) < kMostMicroseconds && time.value_or(0) > -kMostMicroseconds;
        return std::optional<uint64_t>(0);
      });
      if (!fits) return;
    }
    int96_unit_ = arrow::TimeUnit::NANO;
  }

  std::vector<Cells> read_part(const Reader& reader, uint64_t first_row,
                               const ColumnRequest& request) const {
    std::vector<Cells> runs;
    uint64_t count = 0;
    std::optional<Error> of_a_cell;
    within(label, [&] {
      for_each_run(reader, request.columns[0].position,
                   [&](const ArrowColumn& run) -> std::optional<uint64_t> {
                     try {
                       runs.push_back(read_run(run, first_row + count, request, pool_.get()));
                     } catch (const Error& error) {
                       of_a_cell = error;
                       return std::nullopt;
                     }
                     count += run->length();
                     return run->length() * runs.back().rows.row_bytes();
                   });
    });
    if (of_a_cell) throw Error(*of_a_cell);
    if (const int64_t rows = reader->parquet_reader()->metadata()->num_rows();
        std::cmp_not_equal(count, rows))
      fail(ErrorCode::kDamagedData, "{}: a column has {} rows of {}", label, count, rows);
    return runs;
  }

  std::vector<std::vector<Cells>> read_columns(const std::vector<ColumnRequest>& requests,
                                               Workspace& workspace) override {
    const Metadata metadata = within(label, [&] { return open()->parquet_reader()->metadata(); });
    within(label, [&] { choose_int96_unit(metadata, requests); });
    workspace.begin("reading " + label, requests.size() * metadata->num_rows());
    std::vector<std::vector<Cells>> runs(requests.size());
    size_t taken = 0;
    OrderedTasks<std::vector<Cells>> tasks(workspace, [&](std::vector<Cells> part) {
      for (const Cells& run : part) workspace.advance(run.rows.count());
      std::ranges::move(part, std::back_inserter(runs[taken++ % runs.size()]));
    });
    // Each task sets up its own buffers, so give each many rows, if that leaves enough tasks.
    const int64_t least_rows = std::clamp<int64_t>(
        metadata->num_rows() / (4 * int64_t{std::thread::hardware_concurrency()} + 1), 1 << 18,
        1 << 22);
    int64_t first_row = 0;
    for (int next = 0; next < metadata->num_row_groups();) {
      std::vector<int> groups;
      int64_t rows = 0;
      for (; next < metadata->num_row_groups() && rows < least_rows; ++next)
        rows += metadata->RowGroup(groups.emplace_back(next))->num_rows();
      const Reader reader = open(metadata->Subset(groups));
      for (const ColumnRequest& request : requests)
        tasks.add([=, this, &request] { return read_part(reader, first_row, request); });
      first_row += rows;
    }
    tasks.finish();
    return runs;
  }

  std::shared_ptr<const DiskFile> file_;
  std::shared_ptr<arrow::MemoryPool> pool_;
  Reader opened_;  // Only within the constructor.
  arrow::TimeUnit::type int96_unit_ = arrow::TimeUnit::NANO;
};

}  // namespace

std::unique_ptr<InputTable> open_parquet_table(const FileToRead& given,
                                               const Workspace& workspace) {
  auto table = std::make_unique<ParquetTable>(given, workspace);
  table->label = given.label;
  const auto schema = table->schema;
  return with_range_index(std::move(table), *schema);
}

}  // namespace graphfeed
