#pragma once

#include <deque>
#include <mutex>

#include "device.h"

namespace graphfeed::cuda {

// Memory on the device. It is freed only once its last use is over.
class Buffer {
 public:
  // `purpose` is for the error, which has the bytes needed and the bytes free.
  Buffer(std::shared_ptr<Device> device, uint64_t bytes, const std::string& purpose);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::byte* data() const { return data_; }
  uint64_t size() const { return size_; }

  Event last_use;  // Null before the first.

 private:
  std::shared_ptr<Device> device_;
  std::byte* data_;
  uint64_t size_;
};

// A loop still holds its last batch when it is given the next.
constexpr uint32_t kMostLoans = 2;

struct PoolLimits {
  uint32_t buffers = 0;
  // If set, no batch is larger, and every buffer has this size. Otherwise one that proves too small
  // is replaced, which soon ceases.
  uint64_t buffer_bytes = 0;
};

// The buffers of one loader. Each is made when all the others are in use. Thread-safe.
class BufferPool {
 public:
  BufferPool(std::shared_ptr<Device> device, PoolLimits limits);

  std::unique_ptr<Buffer> take(uint64_t bytes);
  void give_back(std::unique_ptr<Buffer> buffer);

  // Counts the buffers that the trainer holds. A loan is refused if it is keeping earlier batches.
  bool start_loan();
  void end_loan();

 private:
  std::unique_ptr<Buffer> make(uint64_t bytes) const;

  const std::shared_ptr<Device> device_;
  const PoolLimits limits_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<Buffer>> spare_;  // The one whose use ends first is at the front.
  uint32_t in_use_ = 0;
  uint32_t loans_ = 0;
};

}  // namespace graphfeed::cuda
