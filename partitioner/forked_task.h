#pragma once

#include <functional>

#include "graphfeed/common/interrupt.h"

namespace graphfeed {

// Runs `task` in a forked copy of this process, and returns that copy's wait status. For libraries
// that cannot be interrupted, keep global state or install signal handlers. The copy is killed if
// `check` throws or this process dies. Only writes to shared mappings come back.
int run_forked(const std::function<int()>& task, const InterruptCheck& check);

}  // namespace graphfeed
