#pragma once

#include <functional>

#include "graphfeed/common/interrupt.h"

namespace graphfeed {

// Runs `task` in a forked child, blocks until the child exits, and returns its wait status. This is
// for libraries that cannot be interrupted, keep global state or install signal handlers. The child
// is killed if `check` throws or this process dies. The parent sees only what the child writes to
// shared mappings.
int run_forked(const std::function<int()>& task, const InterruptCheck& check);

}  // namespace graphfeed
