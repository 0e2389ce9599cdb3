#pragma once

#include <array>
#include <atomic>
#include <map>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// A column keeps the same share of each held partition in memory: the first rows, whose nodes have
// the most out-edges. Shares are fractions of kWholeShare.
inline constexpr uint32_t kWholeShare = 1 << 16;
// Requests for a partition's rows are counted in this many equal bands.
inline constexpr uint32_t kBands = 64;

inline uint64_t rows_in_share(uint64_t rows, uint32_t share) {
  return static_cast<__uint128_t>(rows) * share / kWholeShare;
}

inline bool is_feature(ColumnKind kind) {
  return kind == ColumnKind::kNodeFeature || kind == ColumnKind::kEdgeFeature;
}
// Whether the column's rows can be left on disk. The other columns make up the graph's structure.
bool has_tiers(ColumnKind kind);
// The column's stored size in the held partitions.
uint64_t held_bytes(const PartitionBook& book, const Column& column);

// Which of a server's rows are in memory, and how often they are needed. The server and its
// samplers share this state without locks. Every row is always mapped, so stale values only make a
// reader slower.
class Residency {
 public:
  struct Host {
    std::atomic<bool> has_rows_on_disk;  // If false, the shares and counts are meaningless.
    std::atomic<bool> is_short_of_memory;
    std::atomic<bool> has_edges_on_disk;
    std::atomic<uint64_t> memory_rows;
    std::atomic<uint64_t> disk_rows;
    std::atomic<uint64_t> disk_reads;
    std::atomic<uint64_t> disk_bytes;
  };
  struct OfColumn {
    std::atomic<uint32_t> share;
    // Requests since the server last collected them.
    std::array<std::atomic<uint64_t>, kBands> needs;
  };

  // Creates the shared state, which at first says that every row is in memory.
  static UniqueFd create_file(const PartitionBook& book);
  Residency(const PartitionBook& book, const UniqueFd& file);

  Host& host() const { return *reinterpret_cast<Host*>(memory_.data()); }
  // The columns for which has_tiers() is true.
  const std::map<ColumnId, OfColumn*>& columns() const { return columns_; }

 private:
  Mapping memory_;
  std::map<ColumnId, OfColumn*> columns_;
};

}  // namespace graphfeed
