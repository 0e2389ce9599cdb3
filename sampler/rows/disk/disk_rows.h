#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <optional>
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

  // Make it straight after the book, so that both see the same files.
  explicit DiskRows(const PartitionBook& book);

  // Sorts `rows`.
  BatchCost read(ColumnId id, std::span<WantedRow> rows, const Sink& sink) const;

 private:
  struct Shard {
    std::pair<dev_t, ino_t> identity;
    std::optional<DirectFile> file;  // Opened at its first read.
  };

  // Null if the path no longer leads to the file that is mapped, or no descriptor is left.
  const DirectFile* open(ColumnId id, uint32_t part) const;
  void read_all(std::span<const Extent> extents, const BulkReader::Sink& sink) const;

  const PartitionBook& book_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<ColumnId, uint32_t>, Shard> shards_;
  mutable std::vector<std::unique_ptr<BulkReader>> idle_readers_;
};

}  // namespace graphfeed
