#pragma once

#include "graphfeed/common/os/file.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Builds the shared memory of an EdgeView over the held partitions. Throws for a weight that is
// negative or not finite, or a time that is NaN. Blocks on other servers for nodes' times, and for
// the forward edges that reverses take values from. `claim` is called with the size before the
// memory is allocated, and may throw.
UniqueFd build_view(const Cluster& cluster, const v1::EdgeViewSpec& spec,
                    const std::function<void(uint64_t)>& claim);

}  // namespace graphfeed
