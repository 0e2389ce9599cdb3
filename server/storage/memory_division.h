#pragma once

#include <optional>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// What a server's partitions would take in memory.
struct HeldBytes {
  explicit HeldBytes(const PartitionBook& book);

  uint64_t topology = 0;  // All that sampling reads.
  uint64_t features = 0;
  uint64_t edge_ids = 0;  // From index to ID and back. Many loaders read neither.
};

std::vector<std::span<const std::byte>> list_topology(const PartitionBook& book);

// How much of each kind of data to keep in memory.
struct MemoryDivision {
  bool is_short = false;  // The machine's memory is too small, and not just the budget.
  bool has_edges_on_disk = false;
  uint64_t feature_memory = 0;  // The budget, with the look-ahead cache.
  uint64_t resident_features = 0;
  // Empty if edge IDs compete for `resident_features`, according to use.
  std::optional<uint64_t> resident_edge_ids;
};

// `available` is the memory that the page cache can use. It excludes the look-ahead cache.
MemoryDivision divide_memory(const HeldBytes& held, std::optional<uint64_t> feature_memory,
                             uint64_t available);

}  // namespace graphfeed
