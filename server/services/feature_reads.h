#pragma once

#include "graphfeed/server/services/lent_memory.h"
#include "graphfeed/server/services/served_call.h"

namespace graphfeed {

// Serves trainers' reads of feature rows by the user's IDs, from whichever servers own the rows.
void serve_feature_reads(CallDispatcher& calls, const LentMemory& lent);

}  // namespace graphfeed
