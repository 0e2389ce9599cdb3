#pragma once

#include <cstdint>
#include <functional>

namespace graphfeed {

// Splits `count` rows into ranges that are large enough to be worth a thread, and calls
// `work(first, end)` on them in parallel. Blocks until all have ended, then throws the error of the
// first range that failed.
void for_runs_in_parallel(uint64_t count, uint64_t row_bytes,
                          const std::function<void(uint64_t, uint64_t)>& work);

}  // namespace graphfeed
