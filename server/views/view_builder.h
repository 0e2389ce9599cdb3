#pragma once

#include "graphfeed/common/os/file.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Makes the shared memory of an EdgeView over the held partitions. A weight that is negative or not
// finite, or a time that is NaN, is refused. Blocks on other servers for nodes' times, and
// for the edges that reverses follow. `claim` is told the size before the memory is taken, and may
// throw.
UniqueFd build_view(const Cluster& cluster, const v1::EdgeViewSpec& spec,
                    const std::function<void(uint64_t)>& claim);

}  // namespace graphfeed
