#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/rows/disk/bulk_reader.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// A row, and where in a list of rows it is wanted.
struct WantedRow {
  uint64_t row;
  uint64_t position;
};

// Reads held rows from their files: in order, with neighbours in one read, and many reads at once.
// Thread-safe.
class DiskRows {
 public:
  // The row's bytes last only for the call, which is on the terms of BulkReader::Sink.
  using Sink = std::function<void(const WantedRow& wanted, const std::byte* row)>;

  explicit DiskRows(const PartitionBook& book) : book_(book) {}

  // Sorts `rows`.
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
