#include "graphfeed/sampler/cluster/edge_lookup.h"

#include <array>
#include <list>

#include "graphfeed/common/simd.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/kernels/candidates.h"

namespace graphfeed {
namespace {

const RangeMap& destination_ranges(const PartitionBook& book, const NodePair& pair) {
  return book.node_ranges(book.schema().relations[pair.relation].destination_type);
}

Adjacency in_edges_of(const NodePair& pair) { return {static_cast<uint32_t>(pair.relation)}; }

}  // namespace

std::vector<uint8_t> has_local_edges(const EdgeView& view, std::span<const NodePair> pairs) {
  // A pair's offsets are prefetched 2 * kAhead pairs before use, and its list kAhead pairs before.
  constexpr size_t kAhead = 8;
  constexpr uint64_t kPrefetchedBytes = 8 * kCacheLine;
  const PartitionBook& book = view.book();
  std::vector<uint8_t> answers(pairs.size());
  with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
    std::array<Candidates, kAhead> lists;
    for (size_t i = 0; i < pairs.size() + kAhead; ++i) {
      if (i + kAhead < pairs.size()) {
        const NodePair& pair = pairs[i + kAhead];
        const RangeMap& ranges = destination_ranges(book, pair);
        const uint32_t part = ranges.partition_of(pair.destination);
        prefetch(first_read_for(view.shards(in_edges_of(pair))[part],
                                pair.destination - ranges.start(part)));
      }
      Candidates& list = lists[i % kAhead];
      if (i >= kAhead)
        answers[i - kAhead] = find_source<Index>(book, list, pairs[i - kAhead].source, 0).size > 0;
      if (i >= pairs.size()) continue;
      list = edges_of(view, in_edges_of(pairs[i]), destination_ranges(book, pairs[i]),
                      pairs[i].destination);
      for (uint64_t at = 0; at < std::min(list.size, kPrefetchedBytes / sizeof(Index));
           at += kCacheLine / sizeof(Index))
        prefetch(list.sources<Index>() + at);
    }
  });
  return answers;
}

std::vector<uint8_t> has_edges(const Cluster& cluster, const EdgeView& view,
                               const v1::EdgeViewSpec& spec, std::span<const NodePair> pairs,
                               BatchCost& cost) {
  if (cluster.book().holds_all()) return has_local_edges(view, pairs);
  struct Share {
    std::vector<NodePair> pairs;
    std::vector<uint8_t> answers;
    rpc::PayloadReader reader;
    size_t next = 0;
  };
  std::vector<Share> shares(cluster.holder_count());
  const auto share_of = [&](const NodePair& pair) -> Share& {
    return shares[cluster.holder_of(
        destination_ranges(cluster.book(), pair).partition_of(pair.destination))];
  };
  for (const NodePair& pair : pairs) share_of(pair).pairs.push_back(pair);

  std::list<rpc::Call> calls;
  for (uint32_t holder = Cluster::kLocal + 1; holder < shares.size(); ++holder) {
    Share& share = shares[holder];
    if (share.pairs.empty()) continue;
    share.answers.resize(share.pairs.size());
    share.reader.expect(std::as_writable_bytes(std::span(share.answers)));
    v1::HasEdgesRequest request;
    request.set_partitioning_id(cluster.book().manifest().partitioning_id);
    *request.mutable_view() = spec;
    request.set_pairs(rpc::pack<NodePair>(share.pairs));
    calls.emplace_back(cluster.channel(holder), rpc::kHasEdges, request,
                       rpc::CallOptions{.on_payload = share.reader.sink()});
  }
  shares[Cluster::kLocal].answers = has_local_edges(view, shares[Cluster::kLocal].pairs);
  for (rpc::Call& call : calls) {
    call.wait();
    cost.remote_bytes += call.bytes_moved();
  }
  cost.requests += calls.size();
  cost.round_trips += !calls.empty();
  for (const Share& share : shares) share.reader.finish();

  std::vector<uint8_t> answers;
  for (const NodePair& pair : pairs) {
    Share& share = share_of(pair);
    answers.push_back(share.answers[share.next++]);
  }
  return answers;
}

}  // namespace graphfeed
