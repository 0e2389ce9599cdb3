#include "graphfeed/sampler/kernels/candidates.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/kernels/batched_search.h"
#include "graphfeed/sampler/kernels/draws.h"
#include "graphfeed/sampler/kernels/numbers.h"

namespace graphfeed {
namespace {

// Up to this length, scanning a list beats a binary search, whose every probe misses the cache
// twice: for the source and for its ID.
constexpr uint64_t kLongestScan = 2048;

template <typename Index>
std::span<const Index> scan_for(std::span<const Index> sources, Index source) {
  uint32_t count = 0;
  for (const Index other : sources) count += other == source;
  return {count == 0 ? sources.begin() : std::ranges::find(sources, source), count};
}

int64_t start_of_window(int64_t time, const v1::TimeSpan& window) {
  if (window.has_number())
    return time_key(std::bit_cast<double>(flip_time_bits(time)) - window.number());
  int64_t start = 0;
  return __builtin_sub_overflow(time, window.integer(), &start) ? INT64_MIN : start;
}

}  // namespace

void fail_bad_offset(const PartitionBook& book, Adjacency stored, uint32_t part) {
  book.fail_damaged(array_names::offsets(part, stored), "an offset is out of range");
}

void fail_bad_source(const PartitionBook& book, Adjacency stored, NodeIndex source) {
  const ColumnId id = stored.neighbors();
  const Column& column = book.column(id);
  for (const uint32_t part : book.held()) {
    with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
      const std::span shard(reinterpret_cast<const Index*>(column.shards[part]),
                            column.ranges->size(part));
      if (std::ranges::find(shard, source) == shard.end()) return;
      book.fail_damaged(array_names::column(part, id), "a source is out of range");
    });
  }
  fail(ErrorCode::kDamagedData, "{} changed while it was being read", quote(book.folder()));
}

void fail_bad_order(const PartitionBook& book, Adjacency stored, uint32_t part) {
  const MappedArrays& arrays = book.arrays();
  fail(ErrorCode::kDamagedData,
       "a node's sources are out of order, so {}, {} or {} is damaged; run `graphfeed verify`",
       arrays.label(array_names::column(part, stored.neighbors())),
       arrays.label(array_names::offsets(part, stored)),
       arrays.label(array_names::node_ids(book.manifest().neighbor_type(stored))));
}

void limit_by_time(std::span<Candidates> lists, const int64_t* times, bool strict) {
  Lanes<Search<int64_t>> searches;
  size_t count = 0;
  for (size_t lane = 0; lane < lists.size(); ++lane) {
    Candidates& list = lists[lane];
    if (strict && times[lane] == INT64_MIN) list.size = list.open = 0;
    if (list.size > 0)
      searches[count++] = {list.shard->times + list.first, list.size, times[lane] - strict};
  }
  find_upper_bounds(std::span(searches).first(count));
  const Search<int64_t>* search = searches.data();
  for (Candidates& list : lists) {
    if (list.size > 0) list.size = list.open = search++->found - (list.shard->times + list.first);
  }
}

void count_too_old(std::span<const Candidates> lists, const int64_t* times,
                   const v1::TimeSpan& window, uint64_t* counts) {
  Lanes<Search<int64_t>> searches;
  Lanes<size_t> lanes;
  size_t count = 0;
  for (size_t lane = 0; lane < lists.size(); ++lane) {
    const Candidates& list = lists[lane];
    const int64_t start = start_of_window(times[lane], window);
    counts[lane] = 0;
    if (list.size == 0 || start == INT64_MIN) continue;
    lanes[count] = lane;
    searches[count++] = {list.shard->times + list.first, list.size, start - 1};
  }
  find_upper_bounds(std::span(searches).first(count));
  for (size_t i = 0; i < count; ++i) {
    const Candidates& list = lists[lanes[i]];
    counts[lanes[i]] = searches[i].found - (list.shard->times + list.first);
  }
}

template <typename Index>
Gap find_source(const PartitionBook& book, const Candidates& list, NodeIndex source, int64_t time) {
  std::span<const Index> run(list.sources<Index>(), list.size);
  if (list.shard->times) {
    const std::span times(list.shard->times + list.first, list.size);
    const auto same = std::ranges::equal_range(
        times, list.shard->source_times ? list.shard->source_times[source] : time);
    run = run.subspan(same.begin() - times.begin(), same.size());
  }
  if (run.size() <= kLongestScan) {
    run = scan_for<Index>(run, source);
  } else {
    const auto ids = book.ids(book.manifest().neighbor_type(list.shard->stored)).user_ids();
    run = std::ranges::equal_range(run, ids[source], {}, [&](Index other) {
      if (other >= ids.size()) fail_bad_source(book, list.shard->stored, other);
      return ids[other];
    });
  }
  return {static_cast<uint64_t>(run.data() - list.sources<Index>()), run.size()};
}

template Gap find_source<uint32_t>(const PartitionBook&, const Candidates&, NodeIndex, int64_t);
template Gap find_source<uint64_t>(const PartitionBook&, const Candidates&, NodeIndex, int64_t);

}  // namespace graphfeed
