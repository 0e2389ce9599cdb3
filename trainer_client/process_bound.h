#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "graphfeed/common/error.h"

namespace graphfeed::client {

[[noreturn]] inline void refuse_after_fork() {
  refuse(
      "Graphfeed cannot be used after a fork from a process that had opened a graph; start "
      "processes with \"spawn\", and open the graph in each");
}

// Call it before the first use of gRPC, which would hang in a fork of a process that has used it.
inline void claim_process() {
  static std::atomic<pid_t> user{0};
  pid_t earlier = 0;
  if (!user.compare_exchange_strong(earlier, getpid()) && earlier != getpid()) refuse_after_fork();
}

// A shared pointer that any thread can take away, and that throws if it is read after a fork. In a
// forked process gRPC's threads do not exist, so any call would wait for ever. A destructor's would
// too, so there the value is leaked.
template <typename T>
class ProcessBound {
 public:
  explicit ProcessBound(std::shared_ptr<T> value)
      : shared_(std::make_unique<Shared>(std::move(value))) {}
  ProcessBound(const ProcessBound&) = delete;
  ProcessBound& operator=(const ProcessBound&) = delete;

  ~ProcessBound() {
    if (forked()) [[maybe_unused]]
      const Shared* leaked = shared_.release();
  }

  // Returns null after take().
  std::shared_ptr<T> get() const {
    if (forked()) refuse_after_fork();
    const std::lock_guard lock(shared_->mutex);
    return shared_->value;
  }

  std::shared_ptr<T> take() {
    if (forked()) return nullptr;
    const std::lock_guard lock(shared_->mutex);
    return std::move(shared_->value);
  }

 private:
  struct Shared {
    std::shared_ptr<T> value;
    std::mutex mutex;
  };

  bool forked() const { return getpid() != process_; }

  const pid_t process_ = getpid();
  std::unique_ptr<Shared> shared_;
};

}  // namespace graphfeed::client
