#pragma once

#include <span>
#include <variant>
#include <vector>

#include "graphfeed/sampler/cluster.h"
#include "graphfeed/sampler/scratch.h"

namespace graphfeed {

// Collects rows of many columns from wherever they live: one request to each other server, in
// flight while the local rows are copied.
class RowGather {
 public:
  explicit RowGather(const Cluster& cluster) : cluster_(cluster), shares_(cluster.holder_count()) {}

  using Rows = std::variant<std::span<const uint32_t>, std::span<const uint64_t>>;

  struct Selection {
    ColumnId column;
    Rows rows;       // In range, and fewer than 2^32.
    std::byte* out;  // Starts a cache line.
  };

  void gather(std::span<const Selection> selections);

 private:
  // One holder's part of one selection.
  struct Share {
    Scratch<uint64_t> rows;
    Scratch<uint32_t> positions;
  };
  class Request;

  void split(const Selection& selection, size_t position);

  const Cluster& cluster_;
  std::vector<std::vector<Share>> shares_;  // By holder and selection.
};

}  // namespace graphfeed
