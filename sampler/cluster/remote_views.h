#pragma once

#include <list>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Asks the other servers to build a view. Each call ends when its server has built the view. With
// `hold`, the call instead receives its reply's head then, and the server keeps the view for as
// long as the call stays open.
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
