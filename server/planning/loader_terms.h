#pragma once

#include "graphfeed/common/terms.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// Rises if a correction ever changes the batches that the same terms give.
inline constexpr int kSamplingRulesVersion = 1;

// All but the terms that come from the seeds. Saved states hold them, so their names and wording
// never change.
void add_option_terms(const Manifest& manifest, const v1::RegisterLoaderRequest& request,
                      const LoaderPlan& plan, LoaderTerms& terms);

}  // namespace graphfeed
