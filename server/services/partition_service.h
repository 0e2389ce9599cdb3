#pragma once

#include "graphfeed/server/services/guarded_handler.h"

namespace graphfeed {

// What other servers and their samplers ask of the partitions held here. No other server is asked.
void serve_partitions(const VersionedHandlers& handlers);

}  // namespace graphfeed
