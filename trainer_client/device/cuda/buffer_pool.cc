#include "buffer_pool.h"

#include <algorithm>

namespace graphfeed::cuda {
namespace {

// A plain training loop needs the lent buffers, and one for the batch being uploaded.
constexpr uint32_t kBuffersOfAPlainLoop = kMostLoans + 1;

}  // namespace

Buffer::Buffer(std::shared_ptr<Device> device, uint64_t bytes, const std::string& purpose)
    : device_(std::move(device)), data_(device_->allocate(bytes)), size_(bytes) {
  if (data_) return;
  throw DeviceError(DeviceError::Cause::kNoMemory,
                    purpose + " needs " + std::to_string(bytes) + " bytes on GPU " +
                        std::to_string(device_->index()) + ", which has " +
                        std::to_string(device_->free_bytes()) +
                        " free, outside PyTorch's cache of memory");
}

Buffer::~Buffer() {
  if (last_use) device_->finish(last_use);
  device_->free(data_);
}

BufferPool::BufferPool(std::shared_ptr<Device> device, PoolLimits limits)
    : device_(std::move(device)), limits_(limits) {
  // Allocating here reports a lack of memory when the loader is made.
  while (limits.buffer_bytes > 0 && spare_.size() < std::min(limits.buffers, kBuffersOfAPlainLoop))
    spare_.push_back(make(0));
}

std::unique_ptr<Buffer> BufferPool::make(uint64_t bytes) const {
  const uint64_t size = bytes <= limits_.buffer_bytes ? limits_.buffer_bytes : bytes + bytes / 8;
  return std::make_unique<Buffer>(device_, size, "a batch");
}

std::unique_ptr<Buffer> BufferPool::take(uint64_t bytes) {
  std::unique_ptr<Buffer> buffer;
  std::unique_lock lock(mutex_);
  if (in_use_ == limits_.buffers) {
    throw DeviceError(DeviceError::Cause::kNoMemory,
                      "a batch needs " + std::to_string(bytes) +
                          " bytes, and the loader's pool has 0 free: other batches "
                          "are using all " +
                          std::to_string(in_use_) +
                          " of its buffers; take fewer batches at once, or raise prefetch");
  }
  ++in_use_;
  if (!spare_.empty()) {
    buffer = std::move(spare_.front());
    spare_.pop_front();
  }
  // Freeing and allocating may wait for the device, and must not hold up a tensor's destructor.
  lock.unlock();
  if (buffer && buffer->size() >= bytes) return buffer;
  buffer = nullptr;
  try {
    return make(bytes);
  } catch (...) {
    give_back(nullptr);
    throw;
  }
}

void BufferPool::give_back(std::unique_ptr<Buffer> buffer) {
  const std::lock_guard lock(mutex_);
  --in_use_;
  if (buffer) spare_.push_back(std::move(buffer));
}

bool BufferPool::start_loan() {
  const std::lock_guard lock(mutex_);
  if (loans_ == kMostLoans) return false;
  ++loans_;
  return true;
}

void BufferPool::end_loan() {
  const std::lock_guard lock(mutex_);
  --loans_;
}

}  // namespace graphfeed::cuda
