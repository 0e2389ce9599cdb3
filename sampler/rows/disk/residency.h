#pragma once

#include <array>
#include <atomic>
#include <map>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// A column keeps the same share of each held partition in memory, from its start, where the nodes
// with the most out-edges are. Shares are in these units.
inline constexpr uint32_t kWholeShare = 1 << 16;
// Needs are counted for this many equal bands of a partition's rows.
inline constexpr uint32_t kBands = 64;

inline uint64_t rows_in_share(uint64_t rows, uint32_t share) {
  return static_cast<__uint128_t>(rows) * share / kWholeShare;
}

inline bool is_feature(ColumnKind kind) {
  return kind == ColumnKind::kNodeFeature || kind == ColumnKind::kEdgeFeature;
}
// Whether the column's rows can be left on disk. The others are the edges themselves.
bool has_tiers(ColumnKind kind);
// Of the held partitions, as stored.
uint64_t held_bytes(const PartitionBook& book, const Column& column);

// Which of a server's rows are in memory, and how often each is needed. It lies in memory that the
// server shares with its samplers. Every row is always mapped, so a reader with stale news is only
// slower, and nothing here is a lock.
class Residency {
 public:
  struct Host {
    std::atomic<bool> has_rows_on_disk;  // Without it, no share or count means anything.
    std::atomic<bool> is_short_of_memory;
    std::atomic<bool> has_edges_on_disk;
    std::atomic<uint64_t> memory_rows;
    std::atomic<uint64_t> disk_rows;
    std::atomic<uint64_t> disk_reads;
    std::atomic<uint64_t> disk_bytes;
  };
  struct OfColumn {
    std::atomic<uint32_t> share;
    std::array<std::atomic<uint64_t>, kBands> needs;  // Since the server last took them.
  };

  // A new file has everything in memory.
  static UniqueFd create_file(const PartitionBook& book);
  Residency(const PartitionBook& book, const UniqueFd& file);

  Host& host() const { return *reinterpret_cast<Host*>(memory_.data()); }
  // Those that have tiers.
  const std::map<ColumnId, OfColumn*>& columns() const { return columns_; }

 private:
  Mapping memory_;
  std::map<ColumnId, OfColumn*> columns_;
};

}  // namespace graphfeed
