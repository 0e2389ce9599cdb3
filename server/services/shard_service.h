#pragma once

#include <optional>

#include "graphfeed/server/services/served_call.h"
#include "graphfeed/tables/table_host.h"

namespace graphfeed {

// Serves the Shards service: servers' calls to each other about tables. `host` must be set before
// the event loop runs.
void serve_shards(CallDispatcher& calls, std::optional<tables::TableHost>& host);

}  // namespace graphfeed
