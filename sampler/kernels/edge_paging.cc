#include "graphfeed/sampler/kernels/edge_paging.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "graphfeed/sampler/kernels/candidates.h"

namespace graphfeed {
namespace {

class PageRequests {
 public:
  uint64_t page_bytes() const { return page_bytes_; }

  template <typename T>
  void add(const T* first, uint64_t count) {
    const auto start = reinterpret_cast<uintptr_t>(first);
    for (uintptr_t page = start / page_bytes_;
         count > 0 && page * page_bytes_ < start + count * sizeof(T); ++page)
      pages_.push_back(page);
  }

  // Requests the pages, without waiting for them.
  void send() {
    // The kernel cuts a longer request short.
    const uint64_t longest_run = divide_up(128 * kKiB, page_bytes_);
    std::ranges::sort(pages_);
    for (auto next = pages_.begin(); next != pages_.end();) {
      const uintptr_t first = *next;
      uintptr_t end = first;
      for (; next != pages_.end() && *next <= end && *next < first + longest_run; ++next)
        end = *next + 1;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      madvise(reinterpret_cast<void*>(first * page_bytes_), (end - first) * page_bytes_,
              MADV_WILLNEED);
    }
    pages_.clear();
  }

 private:
  const uint64_t page_bytes_ = getpagesize();
  std::vector<uintptr_t> pages_;
};

}  // namespace

template <typename Index>
void page_in_edges(const EdgeView& view, const Frontier<Index>& frontier) {
  const PartitionBook& book = view.book();
  const PickRule& rule = frontier.rule;
  const uint32_t type = book.manifest().listed_type(rule.adjacency);
  const RangeMap& ranges = book.node_ranges(type);
  PageRequests requests;
  for (const Index node : frontier.nodes) {
    const uint32_t part = ranges.partition_of(node);
    if (const auto* place =
            first_read_for(view.shards(rule.adjacency)[part], node - ranges.start(part)))
      requests.add(place, 2);
    requests.add(&book.ids(type).user_ids()[node], 1);
  }
  requests.send();

  // Skip hubs: a draw touches few of their pages, and those are likely to be in memory already.
  const uint64_t most_pages = rule.fanout == kAllNeighbors ? kMaxFanout : 4 * rule.fanout;
  for (const Index node : frontier.nodes) {
    const Candidates list = edges_of(view, rule.adjacency, ranges, node);
    if (list.size * sizeof(Index) / requests.page_bytes() < most_pages)
      requests.add(list.sources<Index>(), list.size);
  }
  requests.send();
}

template <typename Index>
void page_in_ids(std::span<const UserId> ids, std::span<const Index> nodes) {
  PageRequests requests;
  for (const Index node : nodes) requests.add(&ids[node], 1);
  requests.send();
}

template void page_in_edges(const EdgeView&, const Frontier<uint32_t>&);
template void page_in_edges(const EdgeView&, const Frontier<uint64_t>&);
template void page_in_ids(std::span<const UserId>, std::span<const uint32_t>);
template void page_in_ids(std::span<const UserId>, std::span<const uint64_t>);

}  // namespace graphfeed
