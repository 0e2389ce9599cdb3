#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// Adds to the plan's view the out-edges of each relation that the plan samples outward. Throws if
// such a relation has neither stored out-edges nor a reverse that can replace them.
void add_out_lists(const PartitionBook& book, const v1::RegisterLoaderRequest& request,
                   LoaderPlan& plan);

[[noreturn]] void refuse_without_out_edges(const PartitionBook& book, uint32_t relation,
                                           const std::string& why = "");

}  // namespace graphfeed
