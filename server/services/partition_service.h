#pragma once

#include "graphfeed/server/services/served_call.h"

namespace graphfeed {

// What other servers and their samplers ask of the partitions held here.
void serve_partitions(CallDispatcher& calls);

}  // namespace graphfeed
