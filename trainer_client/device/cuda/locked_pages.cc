#include "locked_pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>

namespace graphfeed::cuda {
namespace {

// On Linux before 5.9, and in some sandboxes, the first write after a fork moves a private page,
// while the GPU goes on copying from the old one.
void keep_from_forks(std::span<const std::byte> pages) {
  madvise(const_cast<std::byte*>(pages.data()), pages.size(), MADV_DONTFORK);
}

}  // namespace

LockedPages::~LockedPages() {
  for (auto& [mapping, slots] : mappings_) {
    for (auto& [start, slot] : slots) unlock(slot);
  }
}

void LockedPages::unlock(Slot& slot) {
  for (const auto range : slot.ranges) device_->unlock(range.data());
  slot.ranges.clear();
}

// Unlocks mappings that nothing else uses, such as the ring of a server that has restarted. A batch
// in flight would still hold its mapping.
void LockedPages::forget_abandoned_mappings() {
  for (auto entry = mappings_.begin(); entry != mappings_.end();) {
    if (entry->first.use_count() > 1) {
      ++entry;
      continue;
    }
    for (auto& [start, slot] : entry->second) unlock(slot);
    entry = mappings_.erase(entry);
  }
}

std::vector<std::span<const std::byte>> LockedPages::lock(const HostBatch& batch) {
  forget_abandoned_mappings();
  if (!batch.mapping) return {batch.bytes};
  Slot& slot = mappings_[batch.mapping][batch.bytes.data()];
  if (slot.generation != batch.generation) unlock(slot);
  slot.generation = batch.generation;

  std::vector<std::span<const std::byte>> pieces;
  std::span<const std::byte> rest = batch.bytes;
  for (auto range = slot.ranges.begin(); range != slot.ranges.end() && !rest.empty(); ++range)
    rest =
        rest.subspan(pieces.emplace_back(rest.first(std::min(rest.size(), range->size()))).size());
  if (rest.empty()) return pieces;

  pieces.push_back(rest);
  if (refused_) return pieces;
  constexpr uint64_t kUnit = HostBatch::kPageUnit;
  const std::span range(rest.data(), (rest.size() + kUnit - 1) / kUnit * kUnit);
  keep_from_forks(range);
  const std::string refusal = device_->lock(range.data(), range.size());
  refused_ = !refusal.empty();
  if (refused_) {
    std::fprintf(stderr, "graphfeed: batches cannot be page-locked, so uploads are slower: %s\n",
                 refusal.c_str());
  } else {
    slot.ranges.push_back(range);
  }
  return pieces;
}

}  // namespace graphfeed::cuda
