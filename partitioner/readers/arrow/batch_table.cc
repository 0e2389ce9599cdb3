#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "graphfeed/partitioner/readers/arrow/added_columns.h"
#include "graphfeed/partitioner/readers/arrow/arrow_io.h"
#include "graphfeed/partitioner/readers/arrow/typed_table.h"

namespace graphfeed {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Batches = std::shared_ptr<arrow::RecordBatchReader>;

constexpr const char* kNotIpc = "it cannot be read as Arrow IPC";

// Record batches that come one after another, from a file or from a frame.
class BatchTable : public TypedTable {
 public:
  // A file is reopened for each use, so that idle files take no memory. A frame is opened once.
  BatchTable(std::function<Batches(arrow::MemoryPool*)> open, bool is_file,
             const Workspace& workspace)
      : pool_(bounded_pool(workspace)), open_(std::move(open)), is_file_(is_file) {
    form = is_file ? "Arrow IPC" : "a frame";
    start();
    schema = batches_->schema();
    describe_columns(*schema, first_ != nullptr);
    stop();
  }

  std::shared_ptr<arrow::Schema> schema;

 private:
  void start() {
    if (batches_) return;
    batches_ = open_(pool_.get());
    first_ = next();
  }
  void stop() {
    if (is_file_) batches_.reset(), first_.reset();
  }

  // The next batch that has rows, or null.
  Batch next() {
    const char* complaint = is_file_ ? kNotIpc : "its next rows cannot be read";
    Batch batch;
    do batch = checked(batches_->Next(), complaint);
    while (batch && batch->num_rows() == 0);
    if (batch && is_file_) check(batch->ValidateFull(), complaint);
    return batch;
  }

  ArrowColumn first_rows(size_t column) override {
    const bool was_open = batches_ != nullptr;
    start();
    const ArrowColumn rows = first_->column(static_cast<int>(column))->Slice(0, kRowsToPeekAt);
    if (!was_open) stop();
    return rows;
  }

  std::vector<Cells> read_column(const ArrowColumn& column, uint64_t first_row,
                                 const ColumnRequest& request) const {
    std::vector<Cells> runs;
    // A slice of strings takes no memory of its own.
    RunSizer sizer(request.strings ? *arrow::int64() : *column->type());
    for (int64_t done = 0; done < column->length();) {
      const ArrowColumn run = column->Slice(done, sizer.rows());
      runs.push_back(read_run(run, first_row + done, request, pool_.get()));
      sizer.observe(run->length(), run->length() * runs.back().rows.row_bytes());
      done += run->length();
    }
    return runs;
  }

  std::vector<std::vector<Cells>> read_columns(const std::vector<ColumnRequest>& requests,
                                               Workspace& workspace) override {
    // A frame may be one batch, and is cut so that all threads work and Ctrl-C is seen.
    constexpr int64_t kMostTaskRows = 1 << 20;
    workspace.begin("reading " + label, 0);
    std::vector<std::vector<Cells>> runs(requests.size());
    size_t taken = 0;
    OrderedTasks<std::vector<Cells>> tasks(workspace, [&](std::vector<Cells> part) {
      workspace.advance();
      std::ranges::move(part, std::back_inserter(runs[taken++ % runs.size()]));
    });
    within(label, [&] { start(); });
    uint64_t first_row = 0;
    for (Batch batch = std::move(first_); batch; batch = within(label, [&] { return next(); })) {
      for (int64_t done = 0; done < batch->num_rows(); done += kMostTaskRows) {
        for (const ColumnRequest& request : requests) {
          const int position = static_cast<int>(request.columns[0].position);
          tasks.add([this, &request, row = first_row + done,
                     column = batch->column(position)->Slice(done, kMostTaskRows)] {
            return read_column(column, row, request);
          });
        }
      }
      first_row += batch->num_rows();
      batch.reset();
    }
    tasks.finish();
    batches_.reset();
    return runs;
  }

  std::shared_ptr<arrow::MemoryPool> pool_;
  std::function<Batches(arrow::MemoryPool*)> open_;
  bool is_file_;
  Batches batches_;
  Batch first_;
};

Batches open_ipc(const std::shared_ptr<const DiskFile>& file, bool is_stream,
                 arrow::MemoryPool* pool) {
  const arrow::ipc::IpcReadOptions options{.memory_pool = pool, .use_threads = false};
  const auto input = as_arrow_file(file, pool);
  if (is_stream) return checked(arrow::ipc::RecordBatchStreamReader::Open(input, options), kNotIpc);
  const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(input, options), kNotIpc);
  auto next = [reader, position = 0]() mutable -> arrow::Result<Batch> {
    if (position == reader->num_record_batches()) return Batch();
    return reader->ReadRecordBatch(position++);
  };
  return checked(arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next),
                                                            reader->schema()));
}

std::unique_ptr<InputTable> labelled(std::unique_ptr<BatchTable> table, const std::string& label) {
  table->label = label;
  const auto schema = table->schema;
  return with_range_index(std::move(table), *schema);
}

}  // namespace

std::unique_ptr<InputTable> open_ipc_table(const FileToRead& given, bool is_stream,
                                           const Workspace& workspace) {
  const auto open = [file = given.file, is_stream](arrow::MemoryPool* pool) {
    return open_ipc(file, is_stream, pool);
  };
  return labelled(std::make_unique<BatchTable>(open, true, workspace), given.label);
}

std::unique_ptr<InputTable> open_stream_table(ArrowArrayStream& stream, const std::string& label,
                                              const Workspace& workspace) {
  const auto open = [&stream](arrow::MemoryPool*) {
    return checked(arrow::ImportRecordBatchReader(&stream));
  };
  return labelled(std::make_unique<BatchTable>(open, false, workspace), label);
}

}  // namespace graphfeed
