#pragma once

#include <span>
#include <variant>
#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/scratch.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

class RowCache;

// Collects rows of many columns from wherever they live, with one request to each other server.
// The output is written once and in order, from the local files, the cache and gRPC's own buffers
// alike, so that it can bypass the processor's cache.
class RowGather {
 public:
  explicit RowGather(const Cluster& cluster) : cluster_(cluster) {}

  using Rows = std::variant<std::span<const uint32_t>, std::span<const uint64_t>>;

  struct Selection {
    ColumnId column;
    Rows rows;               // In range.
    std::byte* out;          // Starts a cache line.
    bool as_stored = false;  // Whether rows that are stored in 8 or 4 bits stay so.

    uint64_t size() const {
      return std::visit([](auto span) { return span.size(); }, rows);
    }
  };

  BatchCost gather(std::span<const Selection> selections, const RowCache* cache = nullptr);
  // For any number of rows, on several cores, with requests of bounded size.
  static void gather_in_pieces(const Cluster& cluster, ColumnId column,
                               std::span<const uint64_t> rows, std::byte* out,
                               bool as_stored = false);

 private:
  class Pass;

  const Cluster& cluster_;
  std::vector<Scratch<uint64_t>> wanted_;  // By holder, of one selection.
};

}  // namespace graphfeed
