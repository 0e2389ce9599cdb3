#pragma once

#include <chrono>

namespace graphfeed {

// After this call, SIGINT, SIGTERM and SIGHUP are only recorded, and a closed pipe is not fatal.
// In case the process is stuck writing, it still ends at a second Ctrl-C, or `patience` after the
// signal. Its children notice that, and stop by themselves.
void catch_stop_signals(std::chrono::milliseconds patience);

// Acts as if the signal had arrived, unless a stop signal already has. Thread-safe.
void note_stop_signal(int signal);

// The first stop signal that arrived, or zero.
int stop_signal();

}  // namespace graphfeed
