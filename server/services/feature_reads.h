#pragma once

#include "graphfeed/server/services/lent_memory.h"
#include "graphfeed/server/services/served_call.h"

namespace graphfeed {

// Trainers' reads of features' rows, by the user's IDs and from wherever the rows live.
void serve_feature_reads(CallDispatcher& calls, const LentMemory& lent);

}  // namespace graphfeed
