#pragma once

#include <map>
#include <span>
#include <variant>
#include <vector>

#include "graphfeed/sampler/kernels/scratch.h"
#include "graphfeed/sampler/rows/disk/disk_rows.h"
#include "graphfeed/sampler/rows/disk/residency.h"

namespace graphfeed {

struct CachedColumn;

using RowList = std::variant<std::span<const uint32_t>, std::span<const uint64_t>>;

struct LocatedRows {
  Scratch<const std::byte*> addresses;  // By position. Meaningless for missing rows.
  Scratch<WantedRow> missing;           // In order of position.
};

// Finds the addresses of rows that stay in this host's memory. Where a row lies is unpredictable,
// so the loops do not branch on it.
class RowLocator {
 public:
  explicit RowLocator(const PartitionBook& book) : book_(book) {}

  // Looks among the held rows. `residency` is null if all of them are in memory.
  void find_resident(ColumnId id, const RowList& rows, const Residency* residency,
                     LocatedRows& out);
  // Looks for the missing rows among the copies of other servers' rows.
  static void find_copies(const CachedColumn& copies, LocatedRows& located);

  // Tells the server which held rows were needed, so that it can keep the right ones.
  void count_needs(ColumnId id, const RowList& rows, const Residency& residency);

 private:
  struct Shard {
    uintptr_t origin = 0;       // Where row 0 of the whole column would lie.
    uint64_t resident_end = 0;  // The rows below this are in memory.
    uint64_t start = 0;
    double bands_per_row = 0;
    uint64_t first_band = kBands;  // By default a dummy band, which absorbs other servers' rows.
  };
  struct Shards {
    uint32_t share = 0;
    std::vector<Shard> by_partition;
  };

  const std::vector<Shard>& shards_of(ColumnId id, const Residency* residency);

  const PartitionBook& book_;
  std::map<ColumnId, Shards> shards_;
};

}  // namespace graphfeed
