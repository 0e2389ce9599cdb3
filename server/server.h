#pragma once

#include "graphfeed/server/server_options.h"

namespace graphfeed {

// Serves until SIGINT, SIGTERM or the parent's end, then stops the samplers and exits the process.
// Throws if it cannot start, unless supervised, in which case the parent gets the error.
[[noreturn]] void serve(const ServerOptions& options);

}  // namespace graphfeed
