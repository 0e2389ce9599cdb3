#include "graphfeed/partitioner/readers/arrow/arrow_io.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include <cstring>

#include "graphfeed/common/escaping.h"

namespace graphfeed {
namespace {

struct ErrorDetail : arrow::StatusDetail {
  explicit ErrorDetail(Error error) : error(std::move(error)) {}

  const char* type_id() const override { return "graphfeed"; }
  std::string ToString() const override { return ""; }

  Error error;
};

template <typename Action>
arrow::Status as_status(Action action) {
  try {
    action();
    return arrow::Status::OK();
  } catch (const Error& error) {
    return {arrow::StatusCode::IOError, error.what(), std::make_shared<ErrorDetail>(error)};
  }
}

// Arrow's own pools keep freed memory. Its system pool uses posix_memalign, which cannot reuse a
// hole of exactly the right size, and so grows with the file. This pool aligns what malloc gives.
class PlainPool : public arrow::MemoryPool {
 public:
  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    void* const whole = size < 0 ? nullptr : std::malloc(size + alignment + sizeof(whole));
    if (!whole) return arrow::Status::OutOfMemory("there is no memory for ", size, " bytes");
    const auto start = reinterpret_cast<uintptr_t>(whole);
    *out = static_cast<uint8_t*>(whole) + (round_up(start + sizeof(whole), alignment) - start);
    std::memcpy(*out - sizeof(whole), static_cast<const void*>(&whole), sizeof(whole));
    return arrow::Status::OK();
  }
  arrow::Status Reallocate(int64_t before, int64_t size, int64_t alignment,
                           uint8_t** memory) override {
    if (size <= before && size >= before / 2) return arrow::Status::OK();
    uint8_t* const old = *memory;
    ARROW_RETURN_NOT_OK(Allocate(size, alignment, memory));
    std::memcpy(*memory, old, std::min(before, size));
    Free(old, before, alignment);
    return arrow::Status::OK();
  }
  void Free(uint8_t* memory, int64_t, int64_t) override {
    void* whole = nullptr;
    std::memcpy(static_cast<void*>(&whole), memory - sizeof(whole), sizeof(whole));
    std::free(whole);
  }
  int64_t bytes_allocated() const override { return 0; }
  int64_t total_bytes_allocated() const override { return 0; }
  int64_t num_allocations() const override { return 0; }
  std::string backend_name() const override { return "malloc"; }
};

class BoundedPool : public PlainPool {
 public:
  explicit BoundedPool(const Workspace& workspace) : workspace_(workspace) {}

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    ARROW_RETURN_NOT_OK(require(size));
    return PlainPool::Allocate(size, alignment, out);
  }

 private:
  arrow::Status require(uint64_t size) const {
    if (size < 8 * kMiB) return arrow::Status::OK();
    return as_status([&] { workspace_.require(size, "one page or record batch of the file"); });
  }

  const Workspace& workspace_;
};

class FileAdapter : public arrow::io::RandomAccessFile {
 public:
  FileAdapter(std::shared_ptr<const DiskFile> file, arrow::MemoryPool* pool)
      : file_(std::move(file)), size_(static_cast<int64_t>(file_->size())), pool_(pool) {}

  using RandomAccessFile::ReadAt;

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return size_; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t most, bool may_be_short,
                                void* out) override {
    const int64_t count = available(position, most);
    if (count < most && !may_be_short) return arrow::Status::IOError("it is cut short");
    ARROW_RETURN_NOT_OK(as_status([&] {
      if (count > 0) file_->read(position, {static_cast<std::byte*>(out), size_t(count)});
    }));
    return count;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t most,
                                                       bool may_be_short) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(available(position, most), pool_));
    ARROW_RETURN_NOT_OK(ReadAt(position, most, may_be_short, buffer->mutable_data()));
    return buffer;
  }
  arrow::Result<int64_t> Read(int64_t most, void* out) override {
    return ReadAt(advance(most), most, true, out);
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t most) override {
    return ReadAt(advance(most), most, true);
  }

 private:
  int64_t available(int64_t position, int64_t most) const {
    return position < 0 ? 0 : std::max<int64_t>(std::min(most, size_ - position), 0);
  }
  int64_t advance(int64_t most) {
    return std::exchange(position_, position_ + available(position_, most));
  }

  std::shared_ptr<const DiskFile> file_;
  int64_t size_;
  arrow::MemoryPool* pool_;
  int64_t position_ = 0;
};

}  // namespace

void check(const arrow::Status& status, const std::string& complaint) {
  if (status.ok()) return;
  if (const auto* own = dynamic_cast<const ErrorDetail*>(status.detail().get())) throw own->error;
  constexpr size_t kLongestCause = 400;
  fail(ErrorCode::kDamagedData, "{}: {}", complaint,
       printable(status.message().substr(0, kLongestCause)));
}

arrow::MemoryPool* plain_pool() {
  static PlainPool pool;
  return &pool;
}

std::shared_ptr<arrow::MemoryPool> bounded_pool(const Workspace& workspace) {
  return std::make_shared<BoundedPool>(workspace);
}

std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(std::shared_ptr<const DiskFile> file,
                                                           arrow::MemoryPool* pool) {
  return std::make_shared<FileAdapter>(std::move(file), pool);
}

}  // namespace graphfeed
