#pragma once

#include <string>

#include "graphfeed/proto/graphfeed.pb.h"

namespace graphfeed {

// Both end with a newline. The JSON is one line.
std::string status_as_text(const v1::StatusReply& status);
std::string status_as_json(const v1::StatusReply& status);

}  // namespace graphfeed
