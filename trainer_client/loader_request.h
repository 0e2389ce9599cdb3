#pragma once

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::client {

v1::RegisterLoaderRequest make_loader_request(const std::vector<NodeSeeds>& seeds,
                                              const NodeLoaderOptions& options);

}  // namespace graphfeed::client
