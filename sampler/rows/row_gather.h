#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/rows/row_locator.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// The one source of rows, for batches, for trainers' reads and for other servers'. It collects rows
// of many columns from memory, the cache, the disk and other servers, with one request to each.
//
// The output is written once and in order, from mapped files and gRPC's own buffers alike, so that
// it can bypass the processor's cache. Rows from disk are put in afterwards, as they arrive.
class RowGather {
 public:
  explicit RowGather(const Cluster& cluster) : cluster_(cluster), locator_(cluster.book()) {}

  using Rows = RowList;

  struct Selection {
    ColumnId column;
    Rows rows;               // In range.
    std::byte* out;          // Starts a cache line, unless it is read soon.
    bool as_stored = false;  // Whether rows that are stored in 8 or 4 bits stay so.
    bool is_read_soon = false;

    uint64_t size() const {
      return std::visit([](auto span) { return span.size(); }, rows);
    }
  };

  // With its batch's ticket, it keeps the rows that it fetches and that later batches need.
  BatchCost gather(std::span<const Selection> selections, std::optional<uint32_t> ticket = {});
  // Notes which rows the batch with this ticket will have to fetch. It reads none.
  void announce(std::span<const Selection> selections, uint32_t ticket);

  // For any number of rows, on several cores, with requests of bounded size.
  static void gather_in_pieces(const Cluster& cluster, ColumnId column,
                               std::span<const uint64_t> rows, std::byte* out,
                               bool as_stored = false);

 private:
  class Pass;

  // Of one selection. In the end, the rows that are missing are other servers'.
  struct Work : LocatedRows {
    Scratch<WantedRow> on_disk;  // Or computed, for a column that is not stored.
    Scratch<std::byte> copies;   // Of rows that were computed, or found in the look-ahead cache.
  };

  const Cluster& cluster_;
  RowLocator locator_;
  std::deque<Work> work_;
  std::vector<Scratch<uint64_t>> wanted_;  // By holder, of one selection.
};

}  // namespace graphfeed
