#include "graphfeed/trainer_client/loader/batch_memory.h"

#include <unistd.h>

#include <new>

#include "graphfeed/common/error.h"

namespace graphfeed::client {
namespace {

// A loop holds one batch while the next arrives.
constexpr size_t kSpareBuffers = 2;

}  // namespace

SlotLeases::SlotLeases(Ring ring) : ring_(std::move(ring)), process_(getpid()) {}

BatchMemory SlotLeases::lease(uint32_t slot, uint64_t size) {
  const std::span<std::byte> bytes = ring_.slot(slot);
  {
    const std::lock_guard lock(mutex_);
    if (size > bytes.size() || !held_.insert(slot).second) {
      fail(ErrorCode::kInternal, "the server lent slot {}, which is too small or in use", slot);
    }
  }
  return {bytes.first(size),
          {bytes.data(), [self = shared_from_this(), slot](const void*) { self->release(slot); }},
          true,
          ring_.mapping()};
}

size_t SlotLeases::held_count() const {
  const std::lock_guard lock(mutex_);
  return held_.size();
}

std::vector<uint32_t> SlotLeases::report_held() {
  const std::lock_guard lock(mutex_);
  return {held_.begin(), held_.end()};
}

void SlotLeases::orphan() {
  const std::lock_guard lock(mutex_);
  orphaned_ = true;
  // A server that died has freed no slots, and one kept tensor would keep the whole ring in memory.
  for (uint32_t slot = 0; slot < ring_.geometry().slot_count; ++slot) {
    if (!held_.contains(slot)) ring_.discard(slot);
  }
}

void SlotLeases::release(uint32_t slot) {
  // A forked process that drops its copy of a tensor must not discard the parent's pages.
  if (getpid() != process_) return;
  const std::lock_guard lock(mutex_);
  held_.erase(slot);
  if (orphaned_) ring_.discard(slot);
}

BatchMemory BufferPool::take(uint64_t size) {
  if (size < kHugePage) {
    constexpr std::align_val_t kAlignment{kCacheLine};
    auto* data = static_cast<std::byte*>(::operator new(size, kAlignment));
    return {{data, size}, {data, [](void* memory) { ::operator delete(memory, kAlignment); }}};
  }

  Mapping buffer;
  {
    const std::lock_guard lock(mutex_);
    for (; buffer.size() < size && !spare_.empty(); spare_.pop_back()) buffer = spare_.back();
  }
  if (buffer.size() < size) buffer = Mapping::anonymous(round_up(size + size / 8, kHugePage));
  const auto recycle = [pool = weak_from_this(), buffer](const void*) {
    const auto self = pool.lock();
    if (!self) return;
    const std::lock_guard lock(self->mutex_);
    if (self->spare_.size() < kSpareBuffers) self->spare_.push_back(buffer);
  };
  return {buffer.bytes().first(size), {buffer.data(), recycle}, false, buffer.owner()};
}

}  // namespace graphfeed::client
