#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <latch>
#include <thread>
#include <vector>

namespace graphfeed {

// How long a test waits for what must happen. Only a failing test takes that long.
inline constexpr std::chrono::seconds kTestTimeout{60};

// Polls a condition that nothing signals, for up to kTestTimeout.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kTestTimeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// One thread tells others that something has happened.
class Signal {
 public:
  void raise() { raised_.set_value(); }
  bool wait() const { return seen_.wait_for(kTestTimeout) == std::future_status::ready; }

 private:
  std::promise<void> raised_;
  std::future<void> seen_ = raised_.get_future();
};

inline std::future<void> in_thread(std::function<void()> work) {
  return std::async(std::launch::async, std::move(work));
}

// Starts `count` threads together, waits for all, and throws what the first of them threw.
inline void run_together(int count, const std::function<void(int thread)>& work) {
  std::latch started(count);
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    threads.push_back(in_thread([&, thread] {
      started.arrive_and_wait();
      work(thread);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace graphfeed
