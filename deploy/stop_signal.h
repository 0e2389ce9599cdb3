#pragma once

#include <chrono>

namespace graphfeed {

// From here on SIGINT, SIGTERM and SIGHUP are only noted, and a closed pipe is not fatal. A second
// Ctrl-C ends the process at once, as does the end of `patience`, in case it is stuck writing.
// Its children notice that, and stop by themselves.
void catch_stop_signals(std::chrono::milliseconds patience);

// Acts as if the signal had arrived, unless one has. Thread-safe.
void note_stop_signal(int signal);

// The first of them to have arrived, or zero.
int stop_signal();

}  // namespace graphfeed
