#pragma once

#include <sys/types.h>

#include "graphfeed/proto/graphfeed.pb.h"

namespace graphfeed {

// Reads /proc. A process that has ended reports zeroes.
v1::StatusReply::Process process_status(pid_t pid);

}  // namespace graphfeed
