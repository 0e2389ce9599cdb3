#include "graphfeed/sampler/cluster/edge_lookup.h"

#include <list>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/kernels/candidates.h"

namespace graphfeed {
namespace {

const RangeMap& destination_ranges(const PartitionBook& book, const NodePair& pair) {
  return book.node_ranges(book.schema().relations[pair.relation].destination_type);
}

}  // namespace

std::vector<uint8_t> has_local_edges(const EdgeView& stored, std::span<const NodePair> pairs) {
  const PartitionBook& book = stored.book();
  std::vector<uint8_t> answers;
  with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
    for (const NodePair& pair : pairs) {
      const Candidates list =
          in_edges(stored, pair.relation, destination_ranges(book, pair), pair.destination);
      answers.push_back(find_source<Index>(book, pair.relation, list, pair.source, 0).size > 0);
    }
  });
  return answers;
}

std::vector<uint8_t> has_edges(const Cluster& cluster, const EdgeView& stored,
                               std::span<const NodePair> pairs, BatchCost& cost) {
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
    request.set_pairs(rpc::pack<NodePair>(share.pairs));
    calls.emplace_back(cluster.channel(holder), rpc::kHasEdges, request,
                       rpc::CallOptions{.on_payload = share.reader.sink()});
  }
  shares[Cluster::kLocal].answers = has_local_edges(stored, shares[Cluster::kLocal].pairs);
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
