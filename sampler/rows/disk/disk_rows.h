#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/rows/disk/bulk_reader.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// A row's index, and its position in the list of requested rows.
struct WantedRow {
  uint64_t row;
  uint64_t position;
};

// Reads held rows from their files. Rows are sorted, nearby rows share one read, and many reads are
// in flight at once. Thread-safe.
class DiskRows {
 public:
  // The rules of BulkReader::Sink apply. The row's bytes are valid only during the call.
  using Sink = std::function<void(const WantedRow& wanted, const std::byte* row)>;

  explicit DiskRows(const PartitionBook& book) : book_(book) {}

  // Blocks until every row has been passed to `sink`. Sorts `rows`.
  BatchCost read(ColumnId id, std::span<WantedRow> rows, const Sink& sink) const;

 private:
  // Null if the path no longer leads to the file that is mapped, or no descriptor is left.
  const DirectFile* open(const std::string& name) const;
  void read_all(std::span<const Extent> extents, const BulkReader::Sink& sink) const;

  const PartitionBook& book_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, DirectFile> files_;  // Each is opened at its first read.
  mutable std::vector<std::unique_ptr<BulkReader>> idle_readers_;
};

}  // namespace graphfeed
