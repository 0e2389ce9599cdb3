#include <algorithm>
#include <cmath>

#include "graphfeed/proto/options.h"
#include "graphfeed/sampler/expansions/expansions.h"
#include "graphfeed/sampler/expansions/node2vec.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

constexpr int64_t kMaxLength = 1 << 16;
constexpr int64_t kMaxWalksPerSeed = 1 << 20;
// The limit on p, q and their inverses. A walk step takes up to the square of this many tries.
constexpr double kMostBias = 100;

bool is_biased(const v1::WalkRule& rule) { return rule.p() != 1 || rule.q() != 1; }

// Takes a batch's walks, a group at a time. A walk's draws depend on its row and its seed's ID.
template <typename Index>
class WalkTaker {
 public:
  void take_all(BatchDraft<Index>& draft) {
    const LoaderPlan& plan = draft.plan();
    const Schema& schema = draft.book.schema();
    types_.resize(plan.batch.walk_length + 1);
    for (uint64_t step = 0; step < types_.size(); ++step)
      types_[step] = type_after(schema, plan, step);
    const auto group = draft.seeds().groups.find(types_[0]);
    seeds_ =
        group == draft.seeds().groups.end() ? std::span<const uint64_t>() : group->second.indexes;
    const uint64_t walks = seeds_.size() * plan.options.walks().walks_per_seed();
    for (uint32_t type = 0; type < schema.node_types.size(); ++type) {
      if (type != types_[0]) draft.add({TensorRole::kWalks, type}, 0);
    }
    int64_t* out = draft.add({TensorRole::kWalks, types_[0]}, walks * types_.size());
    const uint64_t at_once = Walkers<Index>::most(draft.cluster());
    for (uint64_t first = 0; first < walks; first += at_once) {
      take(draft, first, std::min(at_once, walks - first));
      write_ids(draft.book, out + first * types_.size());
      if (plan.drawn_hops() > 0) add_visited_nodes(draft, first);
    }
  }

 private:
  void take(BatchDraft<Index>& draft, uint64_t first, uint64_t count) {
    const LoaderPlan& plan = draft.plan();
    const v1::WalkRule& rule = plan.options.walks();
    const size_t width = types_.size();
    const auto ids = draft.book.ids(types_[0]).user_ids();
    paths_.assign(count * width, kNoNode<Index>);
    previous_.assign(count, kNoNode<Index>);
    walkers_.resize(count);
    for (uint32_t i = 0; i < count; ++i) {
      paths_[i * width] = walkers_.nodes[i] = seeds_[(first + i) / rule.walks_per_seed()];
      walkers_.tags[i] = derive(derive(0, ids[walkers_.nodes[i]]), first + i);
      walkers_.numbers[i] = i;
    }
    for (uint32_t step = 1; step < width && walkers_.size() > 0; ++step) {
      const uint64_t key = plan.walk_key(draft.seeds().epoch, draft.seeds().step, step);
      restarting_.resize(0);
      if (rule.restart() > 0 && step % plan.expansion.path_size() == 0)
        set_aside_restarts(derive(key, 1), rule.restart());
      is_biased(rule) ? biased_.take(draft, derive(key, 2), previous_, walkers_)
                      : walkers_.step(draft, plan.path_at(step - 1), derive(key, 0));
      for (size_t i = 0; is_biased(rule) && i < walkers_.size(); ++i)
        previous_[walkers_.numbers[i]] = paths_[walkers_.numbers[i] * width + step - 1];
      const size_t moved = walkers_.size();
      walkers_.resize(moved + restarting_.size());
      for (size_t i = 0; i < restarting_.size(); ++i) walkers_.copy(restarting_, i, moved + i);
      for (size_t i = 0; i < walkers_.size(); ++i)
        paths_[walkers_.numbers[i] * width + step] = walkers_.nodes[i];
    }
  }

  void set_aside_restarts(uint64_t key, double chance) {
    walkers_.filter([&](size_t i) {
      if (fraction_of(derive(key, walkers_.tags[i])) >= chance) return true;
      walkers_.nodes[i] = paths_[walkers_.numbers[i] * types_.size()];
      previous_[walkers_.numbers[i]] = kNoNode<Index>;
      restarting_.resize(restarting_.size() + 1);
      restarting_.copy(walkers_, i, restarting_.size() - 1);
      return false;
    });
  }

  void write_ids(const PartitionBook& book, int64_t* out) const {
    std::vector<const UserId*> ids;
    ids.reserve(types_.size());
    for (const uint32_t type : types_) ids.push_back(book.ids(type).user_ids().data());
    const size_t ahead = round_up(kPrefetchDistance, ids.size());
    for (size_t i = 0; i < paths_.size();) {
      for (const UserId* own : ids) {
        if (i + ahead < paths_.size() && paths_[i + ahead] != kNoNode<Index>)
          prefetch(own + paths_[i + ahead]);
        stream_store(out + i, paths_[i] == kNoNode<Index> ? -1 : own[paths_[i]]);
        ++i;
      }
    }
  }

  void add_visited_nodes(BatchDraft<Index>& draft, uint64_t first) {
    const uint64_t walks_per_seed = draft.plan().options.walks().walks_per_seed();
    for (uint32_t type = 0; type < draft.nodes.size(); ++type) {
      if (std::ranges::count(types_, type) == 0) continue;
      visited_.clear();
      visitors_.clear();
      for (size_t i = 0, walk = first; i < paths_.size(); ++walk) {
        const auto seed = static_cast<uint32_t>(walk / walks_per_seed);
        for (const uint32_t own : types_) {
          const Index node = paths_[i++];
          if (own != type || node == kNoNode<Index>) continue;
          visited_.push_back(node);
          visitors_.push_back(seed);
        }
      }
      positions_.resize(visited_.size());
      draft.nodes[type].add(visited_, visitors_, positions_.data());
      stream_fence();
    }
  }

  std::span<const uint64_t> seeds_;
  std::vector<uint32_t> types_;  // The node type after each number of walk steps.
  Scratch<Index> paths_;         // One row for each walk of the current group.
  Scratch<Index> previous_;
  Walkers<Index> walkers_;
  Walkers<Index> restarting_;
  BiasedStep<Index> biased_;
  Scratch<Index> visited_;
  Scratch<uint32_t> visitors_;
  Scratch<int64_t> positions_;
};

void check_rule(const Schema& schema, const v1::WalkRule& rule, const LoaderPlan& plan) {
  check_range("length", rule.length(), 1, kMaxLength);
  check_range("walks_per_seed", rule.walks_per_seed(), 1, kMaxWalksPerSeed);
  check_restart(rule.restart());
  for (const auto& [name, value] : {std::pair("p", rule.p()), std::pair("q", rule.q())}) {
    if (std::isnan(value) || value < 1 / kMostBias || value > kMostBias)
      refuse("{} is {} (valid: {} to {})", name, value, 1 / kMostBias, kMostBias);
  }
  const int steps = plan.expansion.path_size();
  if (is_biased(rule) && (steps > 1 || !is_round_trip(schema, plan)))
    refuse("p and q need a walk along one relation, within one node type");
  if (!is_round_trip(schema, plan) && (rule.length() > steps || rule.restart() > 0)) {
    refuse("the metapath ends at another type than it starts from, so it cannot be {}",
           rule.restart() > 0 ? "restarted"
                              : std::format("repeated for a length of {}", rule.length()));
  }
}

void refuse_other_options(const Request& options, const LoaderPlan& plan) {
  refuse_any("walks take no",
             {{!options.fanouts().empty() || !options.relation_fanouts().empty(), "fanouts"},
              {plan.batch.links, "links"},
              {plan.timed(), "time"},
              {options.replace(), "replace"},
              {options.strategy() != v1::UNIFORM || options.has_visits(), "strategy"},
              {options.direction() != Request::IN, "direction, as they follow out-edges"},
              {options.layout() != Request::SUBGRAPH, "layout"},
              {plan.thins(), R"(on_oversize "thin")"},
              {options.subgraph() == Request::BIDIRECTIONAL, R"(subgraph "bidirectional")"},
              {plan.is_directional() &&
                   (options.edge_ids() || !options.edge_features().empty() || options.compressed()),
               R"(edge_ids, edge_features or compressed, unless subgraph is "induced")"}});
}

class WalkExpansion final : public Expansion {
 public:
  void validate(const Schema& schema, const Request& options, LoaderPlan& plan) const override {
    refuse_other_options(options, plan);
    resolve_path(schema, options, true, plan);
    check_rule(schema, options.walks(), plan);
    plan.batch.walk_length = options.walks().length();
    // Numbering the visited nodes takes about as long as the walks, so do it only when needed.
    plan.batch.hops = !options.features().empty() || !plan.is_directional();
    plan.fanouts.assign(plan.batch.hops, std::vector<int64_t>(schema.relations.size()));
  }

  void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const override {
    extents.walks = saturating_multiply(extents.seeds, plan.options.walks().walks_per_seed());
    if (plan.drawn_hops() == 0) return;
    extents.edges.emplace_back(schema.relations.size());
    for (uint32_t step = 1; step <= plan.batch.walk_length; ++step)
      plan.bound_new_nodes(schema, type_after(schema, plan, step), extents.walks, extents);
  }

  int64_t expand(AnyDraft draft, std::optional<int64_t>) const override {
    std::visit(
        []<typename Index>(BatchDraft<Index>* typed) {
          typed->template memory<WalkTaker<Index>>().take_all(*typed);
          if (typed->plan().drawn_hops() == 0) return;
          for (uint32_t relation = 0; relation < typed->drawn.size(); ++relation)
            typed->add_edges(0, relation, {});
          typed->end_hop();
        },
        draft);
    return 0;
  }
};

}  // namespace

const Expansion& walk_expansion() {
  static const WalkExpansion kExpansion;
  return kExpansion;
}

}  // namespace graphfeed
