#pragma once

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/proto/graphfeed.pb.h"

namespace graphfeed {

void add_memory_status(const MemoryBudget& budget, v1::StatusReply& status);

}  // namespace graphfeed
