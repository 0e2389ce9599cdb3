#include "graphfeed/sampler/cluster/hop_request.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/kernels/sub_frontier.h"

namespace graphfeed {

template <typename Index>
HopRequest<Index>::HopRequest(const Cluster& cluster, uint32_t holder, const v1::EdgeViewSpec& spec,
                              std::span<const Frontier<Index>> frontiers,
                              std::span<Picks<Index>> picks)
    : cluster_(cluster),
      address_(cluster.channel(holder).address()),
      frontiers_(frontiers),
      picks_(picks),
      call_(cluster.channel(holder), rpc::kSampleHop, make_request(spec),
            {.on_head = [this](const std::string& head) { expect(head); },
             .on_payload = reader_.sink()}) {}

template <typename Index>
void HopRequest<Index>::wait(BatchCost& cost) {
  call_.wait();
  ++cost.requests;
  cost.remote_bytes += call_.bytes_moved();
  reader_.finish();
  const Schema& schema = cluster_.book().schema();
  for (size_t i = 0; i < frontiers_.size(); ++i) {
    const auto& [counts, sources, edges, positions] = picks_[i];
    const Adjacency adjacency = frontiers_[i].rule.adjacency;
    const uint32_t type = cluster_.book().manifest().neighbor_type(adjacency);
    require(std::accumulate(counts.begin(), counts.end(), uint64_t{0}) == sources.size());
    const PickRule& rule = frontiers_[i].rule;
    require(counts.empty() || rule.fanout == kAllNeighbors ||
            rule.options->strategy() == v1::LABOR || std::ranges::max(counts) <= rule.fanout);
    require(sources.empty() || std::ranges::max(sources) < schema.node_types[type].count);
    require(edges.empty() || std::ranges::max(edges) < schema.relations[adjacency.relation].count);
    require(std::ranges::adjacent_find(positions, std::greater_equal()) == positions.end() &&
            (positions.empty() || positions.back() < frontiers_[i].nodes.size()));
  }
}

template <typename Index>
v1::SampleHopRequest HopRequest<Index>::make_request(const v1::EdgeViewSpec& spec) const {
  v1::SampleHopRequest request;
  *request.mutable_view() = spec;
  *request.mutable_options() = *frontiers_.front().rule.options;
  request.set_partitioning_id(cluster_.book().manifest().partitioning_id);
  request.set_may_narrow(true);
  std::vector<uint32_t> with_nodes;
  std::vector<const uint64_t*> filters;
  for (uint32_t i = 0; i < frontiers_.size(); ++i) {
    const auto& [rule, nodes, times, exclusions, tags] = frontiers_[i];
    auto& frontier = *request.add_frontiers();
    frontier.set_relation(rule.adjacency.relation);
    frontier.set_is_out(rule.adjacency.is_out);
    if (nodes.empty()) continue;
    frontier.set_fanout(rule.fanout);
    frontier.set_replace(rule.replace);
    frontier.set_key(rule.key);
    frontier.set_next_key(rule.drift.next_key);
    frontier.set_turned(rule.drift.turned);
    frontier.set_want_edges(rule.want_edges);
    const auto same = std::ranges::find_if(with_nodes, [&](uint32_t other) {
      return have_same_nodes(frontiers_[other], frontiers_[i]);
    });
    if (same != with_nodes.end()) {
      frontier.set_nodes_of(*same);
    } else {
      with_nodes.push_back(i);
      frontier.set_nodes(rpc::pack<Index>(nodes));
      frontier.set_times(rpc::pack<int64_t>(times));
      frontier.set_tags(rpc::pack<uint64_t>(tags));
    }
    if (rule.among) {
      frontier.set_filter(std::ranges::find(filters, rule.among.words().data()) - filters.begin());
      if (frontier.filter() == filters.size()) {
        filters.push_back(rule.among.words().data());
        request.add_filters(rpc::pack<uint64_t>(rule.among.words()));
      }
    }
    for (const auto& [position, source, time] : exclusions) {
      *frontier.mutable_exclusions() += rpc::pack<uint64_t>(std::array{position, source});
      if (!spec.time().empty())
        *frontier.mutable_exclusion_times() += rpc::pack<int64_t>({&time, 1});
    }
    request.set_max_edges(rule.max_edges);
  }
  return request;
}

template <typename Index>
void HopRequest<Index>::expect(const std::string& head) {
  const auto reply = parse<v1::SampleHopReply>(head);
  require(reply.edge_counts_size() == std::ssize(frontiers_) &&
          (reply.node_counts().empty() || reply.node_counts_size() == reply.edge_counts_size()));
  for (int i = 0; i < reply.edge_counts_size(); ++i) {
    check_edge_count(reply.edge_counts(i), frontiers_[i].rule.max_edges);
    const int64_t listed = reply.node_counts().empty() ? -1 : reply.node_counts(i);
    require(listed <= std::ssize(frontiers_[i].nodes));
    auto& [counts, sources, edges, positions] = picks_[i];
    positions.resize(std::max<int64_t>(listed, 0));
    counts.resize(listed < 0 ? frontiers_[i].nodes.size() : listed);
    sources.resize(reply.edge_counts(i));
    edges.resize(frontiers_[i].rule.want_edges ? sources.size() : 0);
    reader_.expect(std::as_writable_bytes(std::span(positions)));
    reader_.expect(std::as_writable_bytes(std::span(counts)));
    reader_.expect(std::as_writable_bytes(std::span(sources)));
    reader_.expect(std::as_writable_bytes(std::span(edges)));
  }
}

template <typename Index>
void HopRequest<Index>::require(bool holds) const {
  if (!holds) fail(ErrorCode::kDamagedData, "the server at {} sent a malformed hop", address_);
}

template class HopRequest<uint32_t>;
template class HopRequest<uint64_t>;

}  // namespace graphfeed
