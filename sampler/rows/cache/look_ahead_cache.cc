#include "graphfeed/sampler/rows/cache/look_ahead_cache.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {
namespace {

// Notes and index entries per row that the log can hold. Most noted rows are needed only once.
constexpr uint64_t kNotesPerRow = 12;
constexpr uint64_t kPlacesPerRow = 4;
constexpr uint64_t kFewestRows = 16;

uint64_t entry_bytes(uint64_t row_bytes) { return sizeof(uint64_t) + round_up(row_bytes, 8); }

uint64_t bytes_per_row(uint64_t row_bytes) {
  return entry_bytes(row_bytes) + kNotesPerRow * sizeof(uint32_t) +
         kPlacesPerRow * sizeof(uint64_t);
}

uint64_t checksum_of(uint64_t key, std::span<const std::byte> row) {
  return XXH3_64bits(row.data(), row.size()) ^ key;
}

}  // namespace

uint64_t LookAheadCache::least_bytes(uint64_t row_bytes) {
  return sizeof(Header) + kFewestRows * bytes_per_row(row_bytes);
}

void LookAheadCache::format(std::span<std::byte> memory, uint64_t row_bytes) {
  const uint64_t rows = (memory.size() - sizeof(Header)) / bytes_per_row(row_bytes);
  new (memory.data()) Header{0, rows * kNotesPerRow, rows * kPlacesPerRow};
}

LookAheadCache::LookAheadCache(std::span<std::byte> memory)
    : header_(reinterpret_cast<Header*>(memory.data())),
      places_(reinterpret_cast<std::atomic<uint64_t>*>(header_ + 1), header_->places),
      notes_(reinterpret_cast<std::atomic<uint32_t>*>(places_.data() + places_.size()),
             header_->notes),
      log_(memory.subspan(sizeof(Header) + places_.size_bytes() + notes_.size_bytes())) {}

void LookAheadCache::keep(Key key, std::span<const std::byte> row) const {
  const uint64_t bytes = entry_bytes(row.size());
  const uint64_t offset =
      header_->written.fetch_add(bytes, std::memory_order_relaxed) % log_.size();
  if (offset + bytes > log_.size()) return;
  const uint64_t checksum = checksum_of(key, row);
  std::memcpy(&log_[offset], &checksum, sizeof(checksum));
  std::ranges::copy(row, &log_[offset + sizeof(checksum)]);
  place_of(key).store(offset << 16 | mark_of(key), std::memory_order_release);
}

const std::byte* LookAheadCache::find(Key key, uint64_t row_bytes) const {
  const uint64_t place = place_of(key).load(std::memory_order_acquire);
  const uint64_t offset = place >> 16;
  const bool may_be_there =
      mark_of(place) == mark_of(key) && offset + entry_bytes(row_bytes) <= log_.size();
  return may_be_there ? &log_[offset] : nullptr;
}

bool LookAheadCache::copy(Key key, const std::byte* entry, std::span<std::byte> out) {
  uint64_t checksum = 0;
  std::memcpy(&checksum, entry, sizeof(checksum));
  std::memcpy(out.data(), entry + sizeof(checksum), out.size());
  return checksum == checksum_of(key, out);
}

}  // namespace graphfeed
