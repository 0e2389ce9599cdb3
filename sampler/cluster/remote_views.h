#pragma once

#include <list>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Has the other holders build a view. Each call ends when its server has it, or with `hold` has its
// head then, and keeps the view there for as long as it is open.
inline std::list<rpc::Call> request_view(const Cluster& cluster, const v1::EdgeViewSpec& spec,
                                         bool hold = false) {
  v1::PrepareViewRequest request;
  request.set_hold(hold);
  request.set_partitioning_id(cluster.book().manifest().partitioning_id);
  *request.mutable_view() = spec;
  std::list<rpc::Call> calls;
  for (uint32_t holder = Cluster::kLocal + 1;
       spec.ByteSizeLong() > 0 && holder < cluster.holder_count(); ++holder) {
    calls.emplace_back(cluster.channel(holder), rpc::kPrepareView, request);
  }
  return calls;
}

}  // namespace graphfeed
