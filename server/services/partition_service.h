#pragma once

#include "graphfeed/server/services/served_call.h"

namespace graphfeed {

// Serves the Partitions service: other servers' and samplers' calls on the partitions held here.
void serve_partitions(CallDispatcher& calls);

}  // namespace graphfeed
