#pragma once

#include <optional>
#include <variant>

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

template <typename Index>
class BatchDraft;

// A way to grow a batch from its seeds. An expansion is stateless, and keeps its working memory in
// the draft. docs/internals/extending.md says how to add one.
class Expansion {
 public:
  using AnyDraft = std::variant<BatchDraft<uint32_t>*, BatchDraft<uint64_t>*>;

  virtual ~Expansion() = default;

  // Checks the expansion's options, and sets the plan's hops and fanouts. The plan already has its
  // features and times.
  virtual void validate(const Schema& schema, const v1::RegisterLoaderRequest& options,
                        LoaderPlan& plan) const = 0;
  // Warnings about behaviour that users may not expect.
  virtual std::vector<std::string> warnings(const Schema&, const LoaderPlan&) const { return {}; }
  // Adds to `extents` the most that expand() can add. It already counts the seeds and their nodes.
  virtual void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const = 0;
  // Adds nodes and edges to a draft that has its seeds. A batch that is too large is expanded again
  // with a `cap` on the last fanout. Returns the lowest cap that would change nothing.
  virtual int64_t expand(AnyDraft draft, std::optional<int64_t> cap) const = 0;
};

// The expansion that the options ask for.
const Expansion& expansion_of(const v1::RegisterLoaderRequest& options);

}  // namespace graphfeed
