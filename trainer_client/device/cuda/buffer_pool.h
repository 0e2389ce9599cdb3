#pragma once

#include <deque>
#include <mutex>

#include "device.h"

namespace graphfeed::cuda {

// Memory on the device. The destructor blocks until `last_use` has happened.
class Buffer {
 public:
  // Throws if the device has no room. The error gives `purpose`, and the bytes needed and free.
  Buffer(std::shared_ptr<Device> device, uint64_t bytes, const std::string& purpose);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::byte* data() const { return data_; }
  uint64_t size() const { return size_; }

  Event last_use;  // Null until the buffer has been used.

 private:
  std::shared_ptr<Device> device_;
  std::byte* data_;
  uint64_t size_;
};

// How many buffers the trainer may hold. A loop still holds its last batch when it gets the next.
constexpr uint32_t kMostLoans = 2;

struct PoolLimits {
  uint32_t buffers = 0;
  // If not zero, no batch is larger, and every buffer has this size. Otherwise a buffer that proves
  // too small is replaced by a larger one, which soon stops happening.
  uint64_t buffer_bytes = 0;
};

// The device buffers of one loader. A buffer is allocated only when all the others are in use.
// Thread-safe.
class BufferPool {
 public:
  BufferPool(std::shared_ptr<Device> device, PoolLimits limits);

  std::unique_ptr<Buffer> take(uint64_t bytes);
  void give_back(std::unique_ptr<Buffer> buffer);

  // These two count the buffers that the trainer holds. start_loan() returns false if the trainer
  // already holds kMostLoans, because it is keeping earlier batches.
  bool start_loan();
  void end_loan();

 private:
  std::unique_ptr<Buffer> make(uint64_t bytes) const;

  const std::shared_ptr<Device> device_;
  const PoolLimits limits_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<Buffer>> spare_;  // Ordered by when their last use ends.
  uint32_t in_use_ = 0;
  uint32_t loans_ = 0;
};

}  // namespace graphfeed::cuda
