#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace graphfeed::tables {

// A mutex for each job. Thread-safe.
class JobTurns {
 public:
  // The job's mutex is held until this is dropped.
  using Turn = std::shared_ptr<void>;

  [[nodiscard]] Turn take(const std::string& job) {
    std::unique_lock lock(mutex_);
    given_back_.wait(lock, [&] { return !taken_.contains(job); });
    taken_.insert(job);
    return {this, [this, job](void*) {
              const std::lock_guard giving_back(mutex_);
              taken_.erase(job);
              given_back_.notify_all();
            }};
  }

  void wait_until_all_are_free() {
    std::unique_lock lock(mutex_);
    given_back_.wait(lock, [&] { return taken_.empty(); });
  }

  bool is_taken(const std::string& job) {
    const std::lock_guard lock(mutex_);
    return taken_.contains(job);
  }

 private:
  std::mutex mutex_;
  std::condition_variable given_back_;
  std::set<std::string> taken_;
};

}  // namespace graphfeed::tables
