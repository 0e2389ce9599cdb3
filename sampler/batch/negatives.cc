#include "graphfeed/sampler/batch/negatives.h"

#include <algorithm>
#include <array>

#include "graphfeed/common/random.h"
#include "graphfeed/sampler/cluster/edge_lookup.h"

namespace graphfeed {
namespace {

using Rule = v1::NegativeRule;

// A negative is the first of up to 64 candidates that the rules allow. The first candidate nearly
// always passes, so candidates are checked in rounds of growing size, with one round trip each.
constexpr std::array<uint32_t, 5> kRoundStarts{0, 1, 4, 16, 64};

class NegativeDraws {
 public:
  NegativeDraws(const Cluster& cluster, const EdgeView& stored, const EdgeView& view,
                const LoaderPlan& plan, uint64_t epoch, uint64_t step, std::vector<Links>& links)
      : cluster_(cluster),
        stored_(stored),
        view_(view),
        plan_(plan),
        epoch_(epoch),
        step_(step),
        links_(links),
        rule_(plan.options.negatives()),
        count_(plan.batch.negatives),
        can_retry_(rule_.mode() != Rule::SHARED && rule_.mode() != Rule::GIVEN) {}

  BatchCost draw() {
    for (uint32_t relation = 0; relation < links_.size(); ++relation) start(relation);
    for (size_t round = 0; round < (can_retry_ ? kRoundStarts.size() - 1 : 1); ++round) {
      const std::vector<Slot> slots = std::exchange(unsettled_, {});
      const size_t at_once = kMostPairs / (kRoundStarts[round + 1] - kRoundStarts[round]);
      for (size_t first = 0; first < slots.size(); first += at_once) {
        settle(std::span(slots).subspan(first, std::min(at_once, slots.size() - first)),
               kRoundStarts[round], kRoundStarts[round + 1]);
      }
    }
    return cost_;
  }

 private:
  struct Slot {
    uint32_t relation;
    uint32_t link;
    uint32_t draw;
  };

  uint32_t destination_type(uint32_t relation) const {
    return cluster_.book().schema().relations[relation].destination_type;
  }

  // Draws by position among the sorted IDs, since indexes depend on the partitioning.
  NodeIndex any_node(uint32_t type, uint64_t random) const {
    const IdMap& ids = cluster_.book().ids(type);
    return ids.index_at_rank(reduce(random, ids.user_ids().size()));
  }

  void start(uint32_t relation) {
    Links& links = links_[relation];
    keys_.push_back(plan_.negative_key(epoch_, step_, relation));
    const uint32_t type = destination_type(relation);
    if (std::ranges::count(plan_.batch.seed_relations, relation) == 0 ||
        cluster_.book().node_ranges(type).total() == 0)
      return;
    if (rule_.mode() == Rule::SHARED) {
      const uint64_t key = plan_.pool_key(epoch_, step_, type);
      for (uint32_t draw = 0; draw < count_; ++draw)
        links.negatives.push_back(any_node(type, derive(key, draw)));
      if (!rule_.strict()) return;
    }
    const uint64_t rows =
        rule_.mode() == Rule::GIVEN ? links.negatives.size() / count_ : links.size();
    links.valid.assign(rows * count_, 0);
    // The placeholder for a negative is the link's destination, which adds no node to the batch.
    for (size_t link = 0; can_retry_ && link < links.size(); ++link)
      links.negatives.insert(links.negatives.end(), count_, links.destinations[link]);
    if (rule_.mode() == Rule::IN_BATCH && links.size() < 2) return;
    for (uint32_t link = 0; link < rows; ++link) {
      for (uint32_t draw = 0; draw < count_; ++draw) {
        const Slot slot{relation, link, draw};
        rule_.strict() || view_.node_times(type) ? unsettled_.push_back(slot)
                                                 : accept(slot, candidate(slot, 0));
      }
    }
  }

  uint64_t place_of(Slot slot) const { return uint64_t{slot.link} * count_ + slot.draw; }

  NodeIndex source_of(Slot slot) const {
    const Links& links = links_[slot.relation];
    return links.negative_sources.empty() ? links.sources[slot.link]
                                          : links.negative_sources[place_of(slot)];
  }

  NodeIndex candidate(Slot slot, uint32_t attempt) const {
    const Links& links = links_[slot.relation];
    if (!can_retry_)
      return links.negatives[rule_.mode() == Rule::SHARED ? slot.draw : place_of(slot)];
    const uint64_t random = derive(
        derive(derive(keys_[slot.relation], links.input_positions[slot.link]), slot.draw), attempt);
    if (rule_.mode() == Rule::IN_BATCH) {
      const uint64_t other = reduce(random, links.size() - 1);
      return links.destinations[other + (other >= slot.link)];
    }
    if (rule_.mode() == Rule::UNIFORM) return any_node(destination_type(slot.relation), random);
    const RangeMap& ranges = cluster_.book().node_ranges(destination_type(slot.relation));
    const uint32_t part = ranges.partition_of(links.destinations[slot.link]);
    return ranges.start(part) + reduce(random, ranges.size(part));
  }

  void accept(Slot slot, NodeIndex node) {
    Links& links = links_[slot.relation];
    links.valid[place_of(slot)] = 1;
    if (can_retry_) links.negatives[place_of(slot)] = node;
  }

  bool can_be_negative(Slot slot, NodeIndex node) const {
    const Links& links = links_[slot.relation];
    // A seed pair need not be a stored edge, but must not be its own negative.
    if (rule_.strict() && slot.link < links.size() && node == links.destinations[slot.link] &&
        source_of(slot) == links.sources[slot.link])
      return false;
    const int64_t* times = view_.node_times(destination_type(slot.relation));
    return !times || times[node] <= links.times[slot.link];
  }

  void settle(std::span<const Slot> slots, uint32_t first_try, uint32_t end_try) {
    std::vector<NodePair> pairs;
    for (const Slot slot : slots) {
      for (uint32_t attempt = first_try; attempt < end_try; ++attempt) {
        pairs.push_back({slot.relation, source_of(slot), candidate(slot, attempt)});
      }
    }
    const std::vector<uint8_t> is_edge = rule_.strict()
                                             ? has_edges(cluster_, stored_, {}, pairs, cost_)
                                             : std::vector<uint8_t>(pairs.size());
    size_t end = 0;
    for (const Slot slot : slots) {
      size_t next = std::exchange(end, end + end_try - first_try);
      while (next < end && (is_edge[next] || !can_be_negative(slot, pairs[next].destination)))
        ++next;
      next < end ? accept(slot, pairs[next].destination) : unsettled_.push_back(slot);
    }
  }

  const Cluster& cluster_;
  const EdgeView& stored_;
  const EdgeView& view_;
  const LoaderPlan& plan_;
  const uint64_t epoch_;
  const uint64_t step_;
  std::vector<Links>& links_;
  const Rule& rule_;
  const uint32_t count_;
  const bool can_retry_;
  std::vector<uint64_t> keys_;  // By relation.
  std::vector<Slot> unsettled_;
  BatchCost cost_;
};

}  // namespace

BatchCost draw_negatives(const Cluster& cluster, const EdgeView& stored, const EdgeView& view,
                         const LoaderPlan& plan, uint64_t epoch, uint64_t step,
                         std::vector<Links>& links) {
  if (plan.batch.negatives == 0) return {};
  return NegativeDraws(cluster, stored, view, plan, epoch, step, links).draw();
}

}  // namespace graphfeed
