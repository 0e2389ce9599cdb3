#pragma once

#include <string>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

inline constexpr int64_t kMaxPrefetch = 256;

// Validates every option but the seeds, and returns the plan. The caller fills in the seed count.
LoaderPlan validate_loader(const PartitionBook& book, const v1::RegisterLoaderRequest& request);

}  // namespace graphfeed
