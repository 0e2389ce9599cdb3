#pragma once

#include <atomic>
#include <span>

#include "graphfeed/common/random.h"
#include "graphfeed/common/simd.h"
#include "graphfeed/partition_book/column.h"

namespace graphfeed {

// Keeps rows that were fetched, from disk or from other servers, for the coming batches that need
// them too. A server's samplers share it, for all loaders and features.
//
// A batch that is sampled ahead has a ticket, and notes it for each row that it will have to fetch.
// Whoever fetches a row that has a later ticket than its own appends it to a circular log.
//
// Nothing is locked, so a sampler may be killed or stopped anywhere. Notes and the log's index may
// be lost, stale or another row's, and an entry may be overwritten while it is read. So a reader
// copies the entry, and takes the copy only if it has the checksum of that row's key and bytes.
class LookAheadCache {
 public:
  using Key = uint64_t;
  static Key key_of(ColumnId id) {
    return derive(derive(static_cast<uint64_t>(id.kind), id.owner), id.feature);
  }
  static Key key_of(Key column, uint64_t row) { return derive(column, row); }

  // Less memory than this would keep nothing.
  static uint64_t least_bytes(uint64_t row_bytes);
  // Divides zeroed memory, which starts a cache line, for rows of about this size.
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
  // Where it may lie, or null.
  const std::byte* find(Key key, uint64_t row_bytes) const;
  // Whether `out` now has the row. `entry` is from find().
  static bool copy(Key key, const std::byte* entry, std::span<std::byte> out);

  void prefetch_note(Key key) const { prefetch(&note_of(key)); }
  void prefetch_place(Key key) const { prefetch(&place_of(key)); }

 private:
  // A later note is taken for an old one, from before the tickets came round.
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
