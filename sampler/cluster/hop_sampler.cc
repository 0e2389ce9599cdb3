#include "graphfeed/sampler/cluster/hop_sampler.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <numeric>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/cluster/held_picks.h"

namespace graphfeed {
namespace {

// A node has a few picks, for which a call of memmove costs more than the copy.
template <typename T>
void copy_short(const T* from, uint32_t count, T* to) {
  constexpr uint32_t kPiece = 4;
  if (count < kPiece) [[unlikely]] {
    std::copy_n(from, count, to);
    return;
  }
  for (uint32_t i = 0; i + kPiece < count; i += kPiece)
    std::memcpy(to + i, from + i, kPiece * sizeof(T));
  std::memcpy(to + count - kPiece, from + count - kPiece, kPiece * sizeof(T));
}

// Lists the positions, holder after holder. Returns where each one's start, and then the total.
std::vector<uint32_t> group_by_holder(std::span<const uint16_t> holders, uint32_t count,
                                      Scratch<uint32_t>& order) {
  // Few cursors in memory stall on each other, so up to here a pass for each holder is faster.
  constexpr uint32_t kMostPasses = 8;
  std::vector<uint32_t> starts(count + 1);
  order.resize(holders.size() + 1);
  if (count > kMostPasses) {
    for (const uint16_t holder : holders) ++starts[holder + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<uint32_t> cursors = starts;
    for (uint32_t i = 0; i < holders.size(); ++i) order[cursors[holders[i]]++] = i;
    return starts;
  }
  uint32_t* next = order.data();
  for (uint32_t holder = 0; holder < count; starts[++holder] = next - order.data()) {
    for (uint32_t i = 0; i < holders.size(); ++i) {
      *next = i;
      next += holders[i] == holder;
    }
  }
  return starts;
}

}  // namespace

// Asks one server for its shares, and reads the answer straight into them.
template <typename Index>
class HopSampler<Index>::Request {
 public:
  Request(const Cluster& cluster, uint32_t holder, const v1::EdgeViewSpec& spec,
          std::span<const Frontier<Index>> frontiers, std::span<Share> shares)
      : cluster_(cluster),
        address_(cluster.channel(holder).address()),
        frontiers_(frontiers),
        shares_(shares),
        call_(cluster.channel(holder), rpc::kSampleHop, make_request(spec),
              {.on_head = [this](const std::string& head) { expect(head); },
               .on_payload = reader_.sink()}) {}

  void wait(BatchCost& cost) {
    call_.wait();
    ++cost.requests;
    cost.remote_bytes += call_.bytes_moved();
    reader_.finish();
    const Schema& schema = cluster_.book().schema();
    for (size_t i = 0; i < frontiers_.size(); ++i) {
      const auto& [counts, sources, edges] = shares_[i].picks;
      const RelationSchema& relation = schema.relations[frontiers_[i].rule.relation];
      require(std::accumulate(counts.begin(), counts.end(), uint64_t{0}) == sources.size());
      require(sources.empty() ||
              std::ranges::max(sources) < schema.node_types[relation.source_type].count);
      require(edges.empty() || std::ranges::max(edges) < relation.count);
    }
  }

 private:
  v1::SampleHopRequest make_request(const v1::EdgeViewSpec& spec) const {
    v1::SampleHopRequest request;
    *request.mutable_view() = spec;
    *request.mutable_options() = *frontiers_.front().rule.options;
    request.set_partitioning_id(cluster_.book().manifest().partitioning_id);
    for (size_t i = 0; i < frontiers_.size(); ++i) {
      const PickRule& rule = frontiers_[i].rule;
      auto& frontier = *request.add_frontiers();
      frontier.set_relation(rule.relation);
      frontier.set_fanout(rule.fanout);
      frontier.set_replace(rule.replace);
      frontier.set_key(rule.key);
      frontier.set_next_key(rule.drift.next_key);
      frontier.set_turned(rule.drift.turned);
      frontier.set_want_edges(rule.want_edges);
      frontier.set_nodes(rpc::pack<Index>(shares_[i].nodes));
      frontier.set_times(rpc::pack<int64_t>(shares_[i].times));
      for (const auto& [position, source, time] : shares_[i].exclusions) {
        *frontier.mutable_exclusions() += rpc::pack<uint64_t>(std::array{position, source});
        if (!spec.time().empty())
          *frontier.mutable_exclusion_times() += rpc::pack<int64_t>({&time, 1});
      }
      request.set_max_edges(rule.max_edges);
    }
    return request;
  }

  void expect(const std::string& head) {
    const auto reply = parse<v1::SampleHopReply>(head);
    require(reply.edge_counts_size() == std::ssize(frontiers_));
    for (int i = 0; i < reply.edge_counts_size(); ++i) {
      check_edge_count(reply.edge_counts(i), frontiers_[i].rule.max_edges);
      auto& [counts, sources, edges] = shares_[i].picks;
      counts.resize(shares_[i].nodes.size());
      sources.resize(reply.edge_counts(i));
      edges.resize(frontiers_[i].rule.want_edges ? sources.size() : 0);
      reader_.expect(std::as_writable_bytes(std::span(counts)));
      reader_.expect(std::as_writable_bytes(std::span(sources)));
      reader_.expect(std::as_writable_bytes(std::span(edges)));
    }
  }

  void require(bool holds) const {
    if (!holds) fail(ErrorCode::kDamagedData, "the server at {} sent a malformed hop", address_);
  }

  const Cluster& cluster_;
  const std::string& address_;
  std::span<const Frontier<Index>> frontiers_;
  std::span<Share> shares_;
  rpc::PayloadReader reader_;
  rpc::Call call_;
};

template <typename Index>
const RangeMap& HopSampler<Index>::destination_ranges(const PickRule& rule) const {
  const PartitionBook& book = cluster_.book();
  return book.node_ranges(book.schema().relations[rule.relation].destination_type);
}

template <typename Index>
void HopSampler<Index>::split(const Frontier<Index>& frontier, size_t position) {
  if (orders_.size() <= position) orders_.resize(position + 1);
  Scratch<uint32_t>& order = orders_[position];
  const std::span<const Index> nodes = frontier.nodes;
  const RangeMap& ranges = destination_ranges(frontier.rule);
  holders_.resize(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i)
    holders_[i] = cluster_.holder_of(ranges.partition_of(nodes[i]));

  const std::vector<uint32_t> starts = group_by_holder(holders_, shares_.size(), order);
  for (uint32_t holder = 0; holder < shares_.size(); ++holder) {
    if (shares_[holder].size() <= position) shares_[holder].resize(position + 1);
    fill_share(frontier,
               std::span(order).subspan(starts[holder], starts[holder + 1] - starts[holder]),
               shares_[holder][position]);
  }
}

template <typename Index>
void HopSampler<Index>::fill_share(const Frontier<Index>& frontier,
                                   std::span<const uint32_t> positions, Share& share) {
  const auto take = [&](auto all, auto& own) {
    own.resize(all.empty() ? 0 : positions.size());
    for (size_t i = 0; i < own.size(); ++i) own[i] = all[positions[i]];
  };
  take(frontier.nodes, share.nodes);
  take(frontier.times, share.times);
  share.positions = positions;
  share.picks.counts.clear();
  share.picks.sources.clear();
  share.exclusions.clear();
  auto found = positions.begin();
  for (const auto& [position, source, time] : frontier.exclusions) {
    while (found != positions.end() && *found < position) ++found;
    if (found != positions.end() && *found == position)
      share.exclusions.push_back({static_cast<uint64_t>(found - positions.begin()), source, time});
  }
}

template <typename Index>
void HopSampler<Index>::merge(const Frontier<Index>& frontier, size_t position) {
  Picks<Index>& merged = results_[position];
  merged.counts.resize(frontier.nodes.size());
  uint64_t total = 0;
  for (const auto& shares : shares_) {
    const Share& share = shares[position];
    for (size_t i = 0; i < share.positions.size(); ++i)
      merged.counts[share.positions[i]] = share.picks.counts[i];
    total += share.picks.sources.size();
  }
  check_edge_count(total, frontier.rule.max_edges);
  starts_.resize(merged.counts.size());
  std::exclusive_scan(merged.counts.begin(), merged.counts.end(), starts_.begin(), 0U);

  merged.sources.resize(total);
  merged.edges.resize(frontier.rule.want_edges ? total : 0);
  for (const auto& shares : shares_) {
    const Share& share = shares[position];
    const auto spread = [&](const auto* from, auto* to) {
      for (size_t i = 0; i < share.positions.size(); from += share.picks.counts[i++])
        copy_short(from, share.picks.counts[i], to + starts_[share.positions[i]]);
    };
    spread(share.picks.sources.data(), merged.sources.data());
    if (frontier.rule.want_edges) spread(share.picks.edges.data(), merged.edges.data());
  }
}

template <typename Index>
std::span<const Picks<Index>> HopSampler<Index>::sample(const EdgeView& view,
                                                        const v1::EdgeViewSpec& spec,
                                                        std::span<const Frontier<Index>> frontiers,
                                                        BatchCost& cost) {
  const PartitionBook& book = cluster_.book();
  if (results_.size() < frontiers.size()) results_.resize(frontiers.size());
  const auto results = std::span(results_).first(frontiers.size());
  if (book.holds_all()) {
    for (size_t i = 0; i < frontiers.size(); ++i) {
      pick_held(cluster_, view, frontiers[i], results[i]);
    }
    return results;
  }

  for (size_t i = 0; i < frontiers.size(); ++i) split(frontiers[i], i);
  std::list<Request> requests;
  for (uint32_t holder = Cluster::kLocal + 1; holder < shares_.size(); ++holder) {
    const auto shares = std::span(shares_[holder]).first(frontiers.size());
    if (!cluster_.has_peers()) {
      for (Share& share : shares) share.picks.counts.assign(share.nodes.size(), 0);
    } else if (std::ranges::any_of(shares,
                                   [](const Share& share) { return !share.nodes.empty(); })) {
      requests.emplace_back(cluster_, holder, spec, frontiers, shares);
    }
  }
  for (size_t i = 0; i < frontiers.size(); ++i) {
    Share& share = shares_[Cluster::kLocal][i];
    pick_held<Index>(cluster_, view,
                     {frontiers[i].rule, share.nodes, share.times, share.exclusions}, share.picks);
  }
  for (Request& request : requests) request.wait(cost);
  cost.round_trips += !requests.empty();
  for (size_t i = 0; i < frontiers.size(); ++i) merge(frontiers[i], i);
  return results;
}

template class HopSampler<uint32_t>;
template class HopSampler<uint64_t>;

}  // namespace graphfeed
