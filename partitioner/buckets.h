#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// The first half of an external sort. Fixed-size records go into numbered buckets, which spill to
// scratch files, and each bucket is then read back separately.
class Buckets {
 public:
  // How many records a bucket should hold, if sorting needs `bytes_to_sort` for each record.
  static uint64_t fitting_size(const Workspace& workspace, uint64_t records,
                               uint64_t bytes_to_sort);

  // `records` is at least the number that will be added.
  Buckets(Workspace& workspace, size_t count, size_t record_bytes, uint64_t records);

  // Returns where to write one more record.
  std::byte* add(size_t bucket) {
    Buffer& buffer = buffers_[bucket];
    if (buffer.next == buffer.end) [[unlikely]]
      spill(bucket);
    // The processor's prefetcher cannot follow this many streams of writes.
    __builtin_prefetch(buffer.next + 2 * kCacheLine, 0, 2);
    return std::exchange(buffer.next, buffer.next + record_bytes_);
  }

  template <typename Record>
  void add(size_t bucket, const Record& record) {
    std::memcpy(add(bucket), &record, sizeof(Record));
  }

  uint64_t size(size_t bucket) const;
  // Both give records in the order in which they were added. Read the buckets in order too.
  void read(size_t bucket, void* out) const;
  void for_each_run(size_t bucket,
                    const std::function<void(std::span<const std::byte>)>& visit) const;
  // Frees the earlier buckets' disk space and page cache. Other threads may be reading later ones.
  void discard_before(size_t bucket) { std::fill_n(files_.begin(), file_of(bucket), nullptr); }

 private:
  struct Buffer {
    std::byte* next;
    std::byte* end;
  };

  std::span<std::byte> buffered(size_t bucket) const {
    return {buffers_[bucket].end - run_bytes_, buffers_[bucket].next};
  }
  size_t file_of(size_t bucket) const { return bucket * files_.size() / spilled_.size(); }
  void spill(size_t bucket);
  void read_ahead(size_t bucket) const;

  Workspace& workspace_;
  size_t record_bytes_;
  size_t run_bytes_;
  LargeVector<std::byte> memory_;
  std::vector<Buffer> buffers_;
  std::vector<std::vector<uint64_t>> spilled_;       // Per bucket, where each full run starts.
  std::vector<std::shared_ptr<ScratchFile>> files_;  // Each holds consecutive buckets.
};

// Splits items into consecutive runs, and returns each run's start and then the item count. A run
// has at most `most_items` items, whose sizes sum to at most `most` unless there is only one.
template <typename SizeOf>
std::vector<uint64_t> cut_runs(uint64_t items, SizeOf size_of_item, uint64_t most,
                               uint64_t most_items) {
  std::vector<uint64_t> starts{0};
  for (uint64_t item = 0, sum = 0; item < items; ++item) {
    const uint64_t size = size_of_item(item);
    if (item > starts.back() && (sum + size > most || item - starts.back() == most_items)) {
      starts.push_back(item);
      sum = 0;
    }
    sum += size;
  }
  starts.push_back(items);
  return starts;
}

}  // namespace graphfeed
