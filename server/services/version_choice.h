#pragma once

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/server/versions/version_store.h"

namespace graphfeed {

// The version that a Describe asks for, with the lists and warnings of its reply. It may block on
// other servers if the request has `check_peers` or `newest_after_waiting`.
VersionStore::Version choose_version(VersionStore& versions, const v1::DescribeRequest& request,
                                     const std::string& address, v1::DescribeReply& reply,
                                     const InterruptCheck& check);

}  // namespace graphfeed
