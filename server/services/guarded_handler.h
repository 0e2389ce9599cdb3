#pragma once

#include "graphfeed/partition_book/truncation_guard.h"
#include "graphfeed/proto/rpc/server.h"

namespace graphfeed {

// The handler, but nothing that it has read from a lost file is sent: the caller gets that error.
rpc::Handler guarded(const TruncationGuard& guard, rpc::Handler handler);

}  // namespace graphfeed
