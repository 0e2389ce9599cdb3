#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "device.h"
#include "pinned_pages.h"

namespace graphfeed::cuda {

// A GPU in the host's memory that does each piece of work as late as CUDA's rules allow, so that a
// wait that is missing gives wrong bytes. Only the default stream works at once, for tests that
// read tensors on the host. It aborts on a call that CUDA would refuse, and if a thread that has
// used it is still running at exit. Where the kernel allows, a lock stays on the pages that it met.
class SimulatedGpu {
 public:
  struct Counts {
    uint64_t capacity = uint64_t{4} << 30;  // This and the next may be set.
    uint64_t refuses_locks = 0;
    uint64_t allocations = 0;
    uint64_t allocated_bytes = 0;
    uint64_t locks = 0;
    uint64_t locked_bytes = 0;
    uint64_t uploads = 0;
    uint64_t unlocked_uploads = 0;
    uint64_t host_waits = 0;
    uint64_t unpinned_locks = 0;  // Those that would not show a stale page.
    uint64_t other_threads = 0;   // Running, besides the main one, that have asked about an event.
  };

  static SimulatedGpu& instance();

  Stream create_stream();
  void enqueue(Stream stream, std::function<void()> work);

  Counts counts;

 private:
  friend class SimulatedDevice;

  struct Queue {
    std::deque<std::function<void()>> waiting;
    uint64_t done = 0;
  };
  struct Mark {
    Stream stream;
    uint64_t position;
  };

  void run_to(const Mark& mark);

  std::recursive_mutex mutex_;
  std::map<Stream, Queue> queues_;
  std::deque<char> stream_names_;
  std::map<const std::byte*, uint64_t> allocated_;
  std::map<const std::byte*, uint64_t> locked_;
  std::map<const std::byte*, std::unique_ptr<PinnedPages>> pinned_;
};

}  // namespace graphfeed::cuda

// For tests in Python.
extern "C" [[gnu::visibility("default")]] graphfeed::cuda::SimulatedGpu::Counts*
graphfeed_simulated_counts();
