#pragma once

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::client {

v1::RegisterLoaderRequest make_loader_request(const std::vector<NodeSeeds>& seeds,
                                              const NodeLoaderOptions& options);
v1::RegisterLoaderRequest make_link_request(const std::vector<LinkSeeds>& seeds,
                                            const LinkLoaderOptions& options);

}  // namespace graphfeed::client
