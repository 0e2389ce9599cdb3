#pragma once

#include <atomic>
#include <span>

#include "graphfeed/common/random.h"
#include "graphfeed/common/simd.h"
#include "graphfeed/partition_book/column.h"

namespace graphfeed {

// Keeps rows that were fetched from disk or other servers, for coming batches that need them too. A
// server's samplers share one cache, for all loaders and features.
//
// A batch that is sampled ahead has a ticket, its sequence number, and notes that ticket for each
// row that it will have to fetch. A batch that fetches a row noted with a later ticket appends the
// row to a circular log.
//
// There are no locks, so a sampler may be killed or stopped at any point. A note or an entry of the
// log's index may be lost, stale or another row's, and a log entry may be overwritten while it is
// read. So a reader copies the entry, and accepts the copy only if it matches the checksum of the
// row's key and bytes.
class LookAheadCache {
 public:
  using Key = uint64_t;
  static Key key_of(ColumnId id) {
    return derive(derive(static_cast<uint64_t>(id.kind), id.owner), id.feature);
  }
  static Key key_of(Key column, uint64_t row) { return derive(column, row); }

  // The smallest memory that is worth formatting.
  static uint64_t least_bytes(uint64_t row_bytes);
  // Lays out a cache for rows of about this size. The memory must be zeroed and cache-line aligned.
  static void format(std::span<std::byte> memory, uint64_t row_bytes);
  explicit LookAheadCache(std::span<std::byte> memory);

  // A row stays until this many more bytes have been written.
  uint64_t capacity() const { return log_.size(); }
  uint64_t written() const { return header_->written; }

  void note(Key key, uint32_t ticket) const {
    note_of(key).store(mark_of(key) << 16 | (ticket & 0xffff), std::memory_order_relaxed);
  }
  bool is_needed_after(Key key, uint32_t ticket) const {
    const uint32_t note = note_of(key).load(std::memory_order_relaxed);
    return note >> 16 == mark_of(key) && static_cast<uint16_t>(note - ticket - 1) < kMostTickets;
  }

  void keep(Key key, std::span<const std::byte> row) const;
  // The log entry that may hold the row, or null. Only copy() can confirm it.
  const std::byte* find(Key key, uint64_t row_bytes) const;
  // Copies an entry from find() to `out`, and returns whether it is the right row and intact.
  static bool copy(Key key, const std::byte* entry, std::span<std::byte> out);

  void prefetch_note(Key key) const { prefetch(&note_of(key)); }
  void prefetch_place(Key key) const { prefetch(&place_of(key)); }

 private:
  // A note further ahead than this is treated as stale, from before the 16-bit tickets wrapped.
  static constexpr uint32_t kMostTickets = 4096;

  struct alignas(64) Header {
    std::atomic<uint64_t> written;
    uint64_t notes;
    uint64_t places;
  };

  static uint32_t mark_of(Key key) { return key & 0xffff; }
  std::atomic<uint32_t>& note_of(Key key) const { return notes_[reduce(key, notes_.size())]; }
  std::atomic<uint64_t>& place_of(Key key) const { return places_[reduce(key, places_.size())]; }

  Header* header_;
  std::span<std::atomic<uint64_t>> places_;  // An offset in the log, and a key's mark.
  std::span<std::atomic<uint32_t>> notes_;   // A key's mark, and the latest ticket that needs it.
  std::span<std::byte> log_;                 // Entries: a checksum, and a row.
};

}  // namespace graphfeed
