#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/rows/row_locator.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// Gathers rows of many columns from memory, the cache, the disk and other servers, with one request
// to each server. Batches, trainers' reads and peers' requests all get their rows here. A gather
// blocks until every row is written. Not thread-safe.
//
// The output is written once and in order, from mapped files and gRPC's buffers alike, so that it
// can bypass the CPU cache. Rows from disk are filled in afterwards, as they arrive.
class RowGather {
 public:
  explicit RowGather(const Cluster& cluster) : cluster_(cluster), locator_(cluster.book()) {}

  using Rows = RowList;

  struct Selection {
    ColumnId column;
    Rows rows;               // Must be in range.
    std::byte* out;          // Must be cache-line aligned, unless `is_read_soon`.
    bool as_stored = false;  // Whether to leave quantized rows undecoded.
    bool is_read_soon = false;

    uint64_t size() const {
      return std::visit([](auto span) { return span.size(); }, rows);
    }
  };

  // Given the batch's ticket, it also puts fetched rows that later batches need in the look-ahead
  // cache.
  BatchCost gather(std::span<const Selection> selections, std::optional<uint32_t> ticket = {});
  // Tells the look-ahead cache which rows the batch with this ticket will fetch. Reads no rows.
  void announce(std::span<const Selection> selections, uint32_t ticket);

  // Gathers any number of rows, on several threads, with requests of bounded size.
  static void gather_in_pieces(const Cluster& cluster, ColumnId column,
                               std::span<const uint64_t> rows, std::byte* out,
                               bool as_stored = false);

 private:
  class Pass;

  // The state of one selection. After planning, `missing` holds only other servers' rows.
  struct Work : LocatedRows {
    Scratch<WantedRow> on_disk;  // Or computed, for a column that is not stored.
    Scratch<std::byte> copies;   // Of rows that were computed, or found in the look-ahead cache.
  };

  const Cluster& cluster_;
  RowLocator locator_;
  std::deque<Work> work_;
  std::vector<Scratch<uint64_t>> wanted_;  // By holder, for the current selection.
};

}  // namespace graphfeed
