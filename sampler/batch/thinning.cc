#include "graphfeed/sampler/batch/thinning.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

void cap_fanout(PickRule& rule, int64_t most) {
  const bool all = rule.fanout == kAllNeighbors;
  // Taking all never repeats an edge, so neither does taking some of them.
  rule.replace &= !all;
  rule.fanout = all ? most : std::min(rule.fanout, most);
}

void thin(const LoaderPlan& plan, uint64_t size, int64_t widest,
          const std::function<uint64_t(int64_t cap)>& size_at) {
  const uint64_t bound = plan.max_batch_bytes.value();
  int64_t fits = -1;
  int64_t tried = -1;
  for (int64_t too_wide = std::min(widest, kMaxFanout + 1); plan.thin && fits + 1 < too_wide;) {
    tried = (fits + too_wide) / 2;
    size = size_at(tried);
    (size <= bound ? fits : too_wide) = tried;
  }
  if (fits < 0) {
    fail(ErrorCode::kResourceExhausted,
         "the batch has {} bytes ({}){}, and max_batch_bytes is {}; lower batch_size or the "
         "fanouts, load fewer features{} or raise the bound",
         size, format_bytes(size), plan.thin ? " even with no edge in its last hop" : "", bound,
         plan.thin ? "" : R"(, set on_oversize="thin")");
  }
  if (tried != fits) size_at(fits);
}

}  // namespace graphfeed
