#pragma once

#include "graphfeed/sampler/batch/expansion.h"

namespace graphfeed {

// Draws in-edges hop by hop, with a fanout for each hop and relation.
class HopExpansion final : public Expansion {
 public:
  void validate(const Schema& schema, const v1::RegisterLoaderRequest& options,
                LoaderPlan& plan) const override;
  void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const override;
  int64_t expand(AnyDraft draft, std::optional<int64_t> cap) const override;
};

}  // namespace graphfeed
