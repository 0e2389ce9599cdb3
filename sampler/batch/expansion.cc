#include "graphfeed/sampler/batch/expansion.h"

#include "graphfeed/sampler/batch/batch_draft.h"
#include "graphfeed/sampler/expansions/expansions.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

const Expansion& first_of(const Request& options) {
  if (options.has_walks()) return walk_expansion();
  return options.strategy() == v1::VISITS ? visit_expansion() : hop_expansion();
}

const Expansion& last_of(const Request& options) {
  return options.subgraph() == Request::INDUCED ? induced_hop() : bidirectional_hop();
}

// One expansion finds the nodes, and another their edges.
class NodesThenEdges final : public Expansion {
 public:
  void validate(const Schema& schema, const Request& options, LoaderPlan& plan) const override {
    if (options.layout() == Request::BLOCKS)
      refuse(
          R"(layout "blocks" needs subgraph "directional", as the other kinds put all their edges in one hop)");
    first_of(options).validate(schema, options, plan);
    last_of(options).validate(schema, options, plan);
  }

  std::vector<std::string> warnings(const Schema& schema, const LoaderPlan& plan) const override {
    return last_of(plan.options).warnings(schema, plan);
  }

  void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const override {
    first_of(plan.options).bound(schema, plan, extents);
    last_of(plan.options).bound(schema, plan, extents);
  }

  int64_t expand(AnyDraft draft, std::optional<int64_t> cap) const override {
    const Request& options = *std::visit([](auto* typed) { return &typed->plan().options; }, draft);
    const int64_t widest = first_of(options).expand(draft, cap);
    last_of(options).expand(draft, std::nullopt);
    return widest;
  }
};

}  // namespace

const Expansion& expansion_of(const Request& options) {
  static const NodesThenEdges kNodesThenEdges;
  return options.subgraph() == Request::DIRECTIONAL ? first_of(options) : kNodesThenEdges;
}

}  // namespace graphfeed
