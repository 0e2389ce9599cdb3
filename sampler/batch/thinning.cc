#include "graphfeed/sampler/batch/thinning.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"

namespace graphfeed {

void thin(const LoaderPlan& plan, uint64_t size, int64_t widest,
          const std::function<uint64_t(int64_t cap)>& size_at) {
  const uint64_t bound = plan.options.max_batch_bytes();
  int64_t fits = -1;
  int64_t tried = -1;
  for (int64_t too_wide = std::min(widest, kMaxFanout + 1); plan.thins() && fits + 1 < too_wide;) {
    tried = (fits + too_wide) / 2;
    size = size_at(tried);
    (size <= bound ? fits : too_wide) = tried;
  }
  if (fits < 0) {
    fail(ErrorCode::kResourceExhausted,
         "the batch has {} bytes ({}){}, and max_batch_bytes is {}; lower {} or the "
         "fanouts, load fewer features{} or raise max_batch_bytes",
         size, format_bytes(size), plan.thins() ? " even with no edge in its last hop" : "", bound,
         plan.options.requests() ? "the number of seeds" : "batch_size",
         plan.thins() ? "" : R"(, set on_oversize="thin")");
  }
  if (tried != fits) size_at(fits);
}

}  // namespace graphfeed
