#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// The first half of sorting beyond memory: records of one size go into numbered buckets, which
// spill to scratch files, and each bucket is then read back on its own.
class Buckets {
 public:
  // How many records a bucket should have, if putting one in order takes `bytes_to_sort` a record.
  static uint64_t fitting_size(const Workspace& workspace, uint64_t records,
                               uint64_t bytes_to_sort);

  // `records` is at least the number that will be added.
  Buckets(Workspace& workspace, size_t count, size_t record_bytes, uint64_t records);

  // Room for one more record.
  std::byte* add(size_t bucket) {
    Buffer& buffer = buffers_[bucket];
    if (buffer.next == buffer.end) [[unlikely]]
      spill(bucket);
    // The processor follows too few streams of writes to fetch these lines itself.
    __builtin_prefetch(buffer.next + 2 * kCacheLine, 0, 2);
    return std::exchange(buffer.next, buffer.next + record_bytes_);
  }

  template <typename Record>
  void add(size_t bucket, const Record& record) {
    std::memcpy(add(bucket), &record, sizeof(Record));
  }

  uint64_t size(size_t bucket) const;
  // Both give records in the order that they were added. Take the buckets in order too.
  void read(size_t bucket, void* out) const;
  void for_each_run(size_t bucket,
                    const std::function<void(std::span<const std::byte>)>& visit) const;
  // Frees their disk and cache for the output. Other threads may be reading later buckets.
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
  std::vector<std::vector<uint64_t>> spilled_;         // Per bucket, where each full run starts.
  std::array<std::shared_ptr<ScratchFile>, 8> files_;  // Each has consecutive buckets.
};

// Cuts items into consecutive runs, and returns their starts and then the count. A run has at most
// `most_items` items, and sizes that sum to at most `most` unless it has one item.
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
