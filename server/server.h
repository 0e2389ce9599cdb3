#pragma once

#include "graphfeed/server/server_options.h"

namespace graphfeed {

// Serves until SIGINT, SIGTERM or the parent's exit, then stops the samplers and exits the process.
// Throws if it cannot start. A supervised server sends that error to its parent instead.
[[noreturn]] void serve(const ServerOptions& options);

}  // namespace graphfeed
