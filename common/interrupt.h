#pragma once

#include <chrono>
#include <functional>

namespace graphfeed {

// Called now and then, on the caller's thread, by anything that waits or runs long.
// It abandons the work by throwing; this is how Ctrl-C reaches C++ from Python.
using InterruptCheck = std::function<void()>;

inline void never_interrupt() {}

// Short enough to feel immediate, long enough to cost nothing.
inline constexpr std::chrono::milliseconds kInterruptPeriod{50};

}  // namespace graphfeed
