#pragma once

#include "graphfeed/common/terms.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// Increase this if a fix ever changes the batches that the same options give.
inline constexpr int kSamplingRulesVersion = 1;

// Adds the loader's options to `terms` as text, except those that come from the seeds. Saved states
// contain this text, so its names and wording must never change.
void add_option_terms(const Manifest& manifest, const v1::RegisterLoaderRequest& request,
                      const LoaderPlan& plan, LoaderTerms& terms);

}  // namespace graphfeed
