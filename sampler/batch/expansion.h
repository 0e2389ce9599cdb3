#pragma once

#include <optional>
#include <variant>

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

template <typename Index>
class BatchDraft;

// A way to grow a batch from its seeds. It has no state: its working memory is the draft's.
// docs/internals/extending.md says how to add one.
class Expansion {
 public:
  using AnyDraft = std::variant<BatchDraft<uint32_t>*, BatchDraft<uint64_t>*>;

  virtual ~Expansion() = default;

  // Checks the options that are its own, and sets the plan's hops and fanouts. The plan has
  // its features and times already.
  virtual void validate(const Schema& schema, const v1::RegisterLoaderRequest& options,
                        LoaderPlan& plan) const = 0;
  // Of what it will do otherwise than users may think.
  virtual std::vector<std::string> warnings(const Schema&, const LoaderPlan&) const { return {}; }
  // `extents` has the seeds and their nodes. This adds the most that expand() can.
  virtual void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const = 0;
  // Adds nodes and edges to a draft that has its seeds. A batch that is too large is expanded again
  // with a `cap` on the last fanout. Returns the least cap that would change nothing.
  virtual int64_t expand(AnyDraft draft, std::optional<int64_t> cap) const = 0;
};

// The one that the options ask for.
const Expansion& expansion_of(const v1::RegisterLoaderRequest& options);

}  // namespace graphfeed
