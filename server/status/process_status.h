#pragma once

#include <sys/types.h>

#include "graphfeed/proto/graphfeed.pb.h"

namespace graphfeed {

// From /proc. A process that has ended has zeroes.
v1::StatusReply::Process process_status(pid_t pid);

}  // namespace graphfeed
