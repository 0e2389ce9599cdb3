#pragma once

#include <chrono>
#include <functional>

namespace graphfeed {

// Code that waits or runs long calls this periodically, on the caller's thread. The check cancels
// the work by throwing, which is how Ctrl-C reaches C++ from Python.
using InterruptCheck = std::function<void()>;

inline void never_interrupt() {}

// Short enough to feel immediate, long enough to cost nothing.
inline constexpr std::chrono::milliseconds kInterruptPeriod{50};

}  // namespace graphfeed
