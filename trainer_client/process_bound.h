#pragma once

#include <unistd.h>

#include <memory>
#include <mutex>

#include "graphfeed/common/error.h"

namespace graphfeed::client {

// Holds something that can be closed from any thread and that must not be used after a fork, where
// gRPC's threads do not exist and so any call, a destructor's included, would wait for ever.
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

  // Null once taken.
  std::shared_ptr<T> get() const {
    if (forked()) refuse("a graph or loader cannot be used after a fork; open it in each process");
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
