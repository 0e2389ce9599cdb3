#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// Has the plan's view list, by source, the edges of each relation that the plan follows outward.
// Throws if a relation has neither stored out-edges nor a reverse that can serve as those.
void add_out_lists(const PartitionBook& book, const v1::RegisterLoaderRequest& request,
                   LoaderPlan& plan);

[[noreturn]] void refuse_without_out_edges(const PartitionBook& book, uint32_t relation,
                                           const std::string& why = "");

}  // namespace graphfeed
