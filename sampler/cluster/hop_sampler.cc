#include "graphfeed/sampler/cluster/hop_sampler.h"

#include <algorithm>
#include <array>
#include <list>
#include <numeric>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed {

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
  for (auto& shares : shares_) {
    if (shares.size() <= position) shares.resize(position + 1);
    Share& share = shares[position];
    share.nodes.clear();
    share.times.clear();
    share.exclusions.clear();
    share.picks.sources.clear();
  }
  const RangeMap& ranges = destination_ranges(frontier.rule);
  auto exclusion = frontier.exclusions.begin();
  for (size_t i = 0; i < frontier.nodes.size(); ++i) {
    Share& share = shares_[holder_of(ranges, frontier.nodes[i])][position];
    for (; exclusion != frontier.exclusions.end() && exclusion->position == i; ++exclusion) {
      share.exclusions.push_back({share.nodes.size(), exclusion->source, exclusion->time});
    }
    share.nodes.push_back(frontier.nodes[i]);
    if (!frontier.times.empty()) share.times.push_back(frontier.times[i]);
  }
}

template <typename Index>
void HopSampler<Index>::merge(const Frontier<Index>& frontier, size_t position) {
  struct Cursor {
    const uint32_t* count;
    const Index* source;
    const EdgeIndex* edge;
  };
  std::vector<Cursor> cursors;
  uint64_t total = 0;
  for (const auto& shares : shares_) {
    const Picks<Index>& picks = shares[position].picks;
    cursors.push_back({picks.counts.data(), picks.sources.data(), picks.edges.data()});
    total += picks.sources.size();
  }
  check_edge_count(total, frontier.rule.max_edges);

  Picks<Index>& merged = results_[position];
  merged.counts.resize(frontier.nodes.size());
  merged.sources.resize(total);
  merged.edges.resize(frontier.rule.want_edges ? total : 0);
  const RangeMap& ranges = destination_ranges(frontier.rule);
  for (size_t i = 0, filled = 0; i < frontier.nodes.size(); ++i) {
    Cursor& cursor = cursors[holder_of(ranges, frontier.nodes[i])];
    const uint32_t count = merged.counts[i] = *cursor.count++;
    std::copy_n(cursor.source, count, merged.sources.data() + filled);
    cursor.source += count;
    if (frontier.rule.want_edges) {
      std::copy_n(cursor.edge, count, merged.edges.data() + filled);
      cursor.edge += count;
    }
    filled += count;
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
      pick_neighbors(view, frontiers[i], results[i]);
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
    pick_neighbors<Index>(view, {frontiers[i].rule, share.nodes, share.times, share.exclusions},
                          share.picks);
  }
  for (Request& request : requests) request.wait(cost);
  cost.round_trips += !requests.empty();
  for (size_t i = 0; i < frontiers.size(); ++i) merge(frontiers[i], i);
  return results;
}

template class HopSampler<uint32_t>;
template class HopSampler<uint64_t>;

}  // namespace graphfeed
