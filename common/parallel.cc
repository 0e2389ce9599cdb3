#include "graphfeed/common/parallel.h"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/work_context.h"

namespace graphfeed {

void for_runs_in_parallel(uint64_t count, uint64_t row_bytes,
                          const std::function<void(uint64_t, uint64_t)>& work) {
  // More threads than this only wait for memory.
  static const uint64_t kMostThreads = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  const uint64_t runs = std::clamp<uint64_t>(count * row_bytes / (4 * kMiB), 1, kMostThreads);
  const auto do_run = [&, context = current_work()](uint64_t run) {
    const WorkScope scope(context);
    work(even_run_start(count, runs, run), even_run_start(count, runs, run + 1));
  };
  std::vector<std::future<void>> others;
  others.reserve(runs);
  for (uint64_t run = 1; run < runs; ++run)
    others.push_back(std::async(std::launch::async, do_run, run));
  do_run(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace graphfeed
