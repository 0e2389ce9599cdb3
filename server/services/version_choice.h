#pragma once

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/server/versions/version_store.h"

namespace graphfeed {

// Returns the version that a Describe asks for, and adds the list of versions and any warnings to
// `reply`. May block on other servers if the request has `check_peers`, `require_all_partitions` or
// `newest_after_waiting`.
VersionStore::Version choose_version(VersionStore& versions, const v1::DescribeRequest& request,
                                     const std::string& address, v1::DescribeReply& reply,
                                     const InterruptCheck& check);

}  // namespace graphfeed
