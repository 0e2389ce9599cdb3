#pragma once

#include <optional>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// What a server's partitions would take in memory.
struct HeldBytes {
  explicit HeldBytes(const PartitionBook& book);

  uint64_t topology = 0;  // All that sampling reads.
  uint64_t features = 0;
  uint64_t edge_ids = 0;  // Both ways. Many loaders read neither.
};

std::vector<std::span<const std::byte>> list_topology(const PartitionBook& book);

// How much of each is to be in memory.
struct MemoryDivision {
  bool is_short = false;  // Of memory, and not just of budget.
  bool has_edges_on_disk = false;
  uint64_t feature_memory = 0;  // The budget, with the look-ahead cache.
  uint64_t resident_features = 0;
  // Empty if they share the features' memory, by need.
  std::optional<uint64_t> resident_edge_ids;
};

// `available` is what the page cache can have, of which the look-ahead cache is no part.
MemoryDivision divide_memory(const HeldBytes& held, std::optional<uint64_t> feature_memory,
                             uint64_t available);

}  // namespace graphfeed
