#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

namespace graphfeed {

// Runs each call that may block on its own thread, so that a call that waits for a peer, a rank or
// its caller delays no other call. Idle threads are reused, and exit after a while. Thread-safe.
class CallThreads {
 public:
  // Large, because a coordinator needs a thread for each waiting rank.
  static constexpr uint32_t kMostForAJob = 8192;

  explicit CallThreads(uint32_t most_for_a_job = kMostForAJob) : most_for_a_job_(most_for_a_job) {}
  // Waits for the tasks.
  ~CallThreads();

  // Throws if the job is at its limit of running tasks. The task must not throw.
  void run(const std::string& job, std::function<void()> task);

 private:
  struct Queued {
    std::string job;
    std::function<void()> task;
  };

  void work();

  const uint32_t most_for_a_job_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Queued> queued_;
  std::map<std::string, uint32_t> running_;
  size_t threads_ = 0;
  size_t idle_ = 0;
  bool is_ending_ = false;
};

}  // namespace graphfeed
