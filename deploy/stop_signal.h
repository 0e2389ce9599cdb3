#pragma once

namespace graphfeed {

// From here on SIGINT, SIGTERM and SIGHUP are only noted, and a closed pipe is not fatal.
void catch_stop_signals();

// The first of them to have arrived, or zero.
int stop_signal();

}  // namespace graphfeed
