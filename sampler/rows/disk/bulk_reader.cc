#include "graphfeed/sampler/rows/disk/bulk_reader.h"

#include <liburing.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/mapping.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// Solid-state disks reach their speed at about half of this.
constexpr uint32_t kQueueDepth = 256;
constexpr uint64_t kMostThreads = 64;
constexpr uint64_t kBufferAlignment = 4 * kKiB;

void read_one(const Extent& extent, std::byte* out) {
  const auto& [path, descriptor, alignment] = *extent.file;
  // Linux reads at most 2 GiB in a call.
  constexpr uint64_t kLongest = 1024 * kMiB;
  for (uint64_t done = 0; done < extent.bytes; done += kLongest) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor.get(), out + done,
                                                   std::min(kLongest, extent.padded_bytes() - done),
                                                   static_cast<off_t>(extent.offset + done)));
    if (count < 0) fail_errno("cannot read {} at byte {}", quote(path), extent.offset + done);
    if (std::cmp_less(count, std::min(kLongest, extent.bytes - done))) {
      fail(ErrorCode::kDamagedData,
           "{} is damaged: it is cut short before byte {}; restore it and restart the server",
           quote(path), extent.offset + extent.bytes);
    }
  }
}

// Equal buffers, each with room for the largest extent.
class Buffers {
 public:
  // Sizes the buffers for these extents, and returns their number, which is at most `most`.
  uint64_t fit(std::span<const Extent> extents, uint64_t most) {
    size_ = kBufferAlignment;
    for (const Extent& extent : extents)
      size_ = std::max(size_, round_up(extent.padded_bytes(), kBufferAlignment));
    const uint64_t count = std::clamp<uint64_t>(kReadBufferBytes / size_, 1, most);
    if (memory_.size() < count * size_) memory_ = Mapping::anonymous(count * size_);
    return count;
  }

  std::byte* operator[](uint64_t buffer) const { return memory_.data() + buffer * size_; }

 private:
  Mapping memory_;
  uint64_t size_ = 0;
};

class ThreadReader final : public BulkReader {
 public:
  const char* method() const override { return "threads"; }

  void read(std::span<const Extent> extents, const Sink& sink) override {
    // Starting a thread costs a fraction of a read.
    constexpr uint64_t kReadsPerThread = 4;
    const uint64_t threads = buffers_.fit(
        extents, std::clamp<uint64_t>(extents.size() / kReadsPerThread, 1, kMostThreads));
    std::atomic<size_t> next = 0;
    const auto work = [&](uint64_t thread) {
      for (size_t extent = next++; extent < extents.size(); extent = next++) {
        read_one(extents[extent], buffers_[thread]);
        sink(extent, buffers_[thread]);
      }
    };
    std::vector<std::future<void>> others;
    others.reserve(threads);
    // If no more threads can be started, the remaining tasks are deferred, and find nothing to do.
    for (uint64_t thread = 1; thread < threads; ++thread)
      others.push_back(std::async(std::launch::async | std::launch::deferred, work, thread));
    work(0);
    for (std::future<void>& other : others) other.get();
  }

 private:
  Buffers buffers_;
};

class UringReader final : public BulkReader {
 public:
  UringReader() : is_open_(io_uring_queue_init(kQueueDepth, &ring_, 0) == 0) {}
  UringReader(const UringReader&) = delete;
  UringReader& operator=(const UringReader&) = delete;
  ~UringReader() override {
    if (is_open_) io_uring_queue_exit(&ring_);
  }

  // IORING_FEAT_RW_CUR_POS shows that the kernel has IORING_OP_READ: both came in Linux 5.6.
  bool works() const { return is_open_ && (ring_.features & IORING_FEAT_RW_CUR_POS) != 0; }
  const char* method() const override { return "io_uring"; }

  void read(std::span<const Extent> extents, const Sink& sink) override {
    const uint64_t count = buffers_.fit(extents, kQueueDepth);
    std::vector<uint64_t> spare(count);
    std::iota(spare.rbegin(), spare.rend(), 0);
    std::vector<size_t> unread;
    for (size_t next = 0; next < extents.size() || spare.size() < count;) {
      for (; next < extents.size() && !spare.empty(); ++next, spare.pop_back())
        prepare(extents[next], next, spare.back());
      // Waking for each read would cost more than the read does.
      submit_and_wait(divide_up(count - spare.size(), 4));
      for (io_uring_cqe* done = nullptr; io_uring_peek_cqe(&ring_, &done) == 0;
           io_uring_cqe_seen(&ring_, done)) {
        const size_t extent = done->user_data / kQueueDepth;
        const uint64_t buffer = spare.emplace_back(done->user_data % kQueueDepth);
        std::cmp_less(done->res, extents[extent].bytes) ? unread.push_back(extent)
                                                        : sink(extent, buffers_[buffer]);
      }
    }
    // Retry failed reads last: throwing is safe only when the kernel holds none of the buffers.
    for (const size_t extent : unread) {
      read_one(extents[extent], buffers_[0]);
      sink(extent, buffers_[0]);
    }
  }

 private:
  void prepare(const Extent& extent, size_t position, uint64_t buffer) {
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    io_uring_prep_read(entry, extent.file->descriptor.get(), buffers_[buffer],
                       static_cast<unsigned>(extent.padded_bytes()), extent.offset);
    entry->user_data = position * kQueueDepth + buffer;
  }

  void submit_and_wait(uint64_t reads) {
    const int result = io_uring_submit_and_wait(&ring_, reads);
    if (result >= 0 || result == -EINTR || result == -EAGAIN) return;
    errno = -result;
    fail_errno("cannot read through io_uring (set GRAPHFEED_DISK_READS=threads to avoid it)");
  }

  Buffers buffers_;
  io_uring ring_{};
  const bool is_open_;
};

}  // namespace

std::unique_ptr<BulkReader> BulkReader::create() {
  const char* given = std::getenv("GRAPHFEED_DISK_READS");
  const std::string_view method = given && *given ? given : "io_uring";
  if (method != "io_uring" && method != "threads")
    refuse(R"(GRAPHFEED_DISK_READS is {} (valid: "io_uring", "threads"))", quote(method));
  if (method == "io_uring") {
    if (auto reader = std::make_unique<UringReader>(); reader->works()) return reader;
  }
  return std::make_unique<ThreadReader>();
}

}  // namespace graphfeed
