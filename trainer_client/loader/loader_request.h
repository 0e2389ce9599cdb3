#pragma once

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/trainer_client/options.h"

// Converts the C++ client's option structs to protobuf messages. Python fills in the messages
// directly.
namespace graphfeed::client {

v1::RegisterLoaderRequest make_loader_request(const std::vector<NodeSeeds>& seeds,
                                              const NodeLoaderOptions& options);
v1::RegisterLoaderRequest make_link_request(const std::vector<LinkSeeds>& seeds,
                                            const LinkLoaderOptions& options);
v1::RegisterLoaderRequest make_sampler_request(const SamplerOptions& options,
                                               const SamplerLinkOptions& links);
v1::RegisterLoaderRequest with_walks(v1::RegisterLoaderRequest request, const Walks& walks);
v1::BatchRequest make_batch_request(const Request& request);

}  // namespace graphfeed::client
