#pragma once

#include <string>

#include "graphfeed/proto/graphfeed.pb.h"

namespace graphfeed {

// In Prometheus's text format. docs/guides/monitoring.md lists the metrics.
std::string metrics_text(const v1::StatusReply& status);

}  // namespace graphfeed
