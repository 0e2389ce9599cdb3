#pragma once

#include <cstdint>
#include <functional>

namespace graphfeed {

// Cuts `count` rows into runs, each worth a thread, and calls `work(first, end)` for all at once.
// When all have ended, it throws the error of the first that failed.
void for_runs_in_parallel(uint64_t count, uint64_t row_bytes,
                          const std::function<void(uint64_t, uint64_t)>& work);

}  // namespace graphfeed
