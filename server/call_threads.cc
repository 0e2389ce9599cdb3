#include "graphfeed/server/call_threads.h"

#include <thread>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

constexpr std::chrono::seconds kLongestIdleness{2};

}  // namespace

CallThreads::~CallThreads() {
  std::unique_lock lock(mutex_);
  is_ending_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return threads_ == 0; });
}

void CallThreads::run(const std::string& job, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (const auto own = running_.find(job);
      own != running_.end() && own->second >= most_for_a_job_) {
    fail(ErrorCode::kResourceExhausted,
         "the job {} has {} calls open at this server, which is the limit", quote(job),
         most_for_a_job_);
  }
  if (idle_ <= queued_.size()) {
    std::thread([this] { work(); }).detach();
    ++threads_;
    ++idle_;
  }
  ++running_[job];
  queued_.push_back({job, std::move(task)});
  changed_.notify_one();
}

void CallThreads::work() {
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, kLongestIdleness, [&] {
    return is_ending_ || !queued_.empty();
  }) && !queued_.empty()) {
    Queued next = std::move(queued_.front());
    queued_.pop_front();
    --idle_;
    lock.unlock();
    std::exchange(next.task, nullptr)();
    lock.lock();
    ++idle_;
    if (--running_[next.job] == 0) running_.erase(next.job);
  }
  --idle_;
  --threads_;
  if (is_ending_) changed_.notify_all();
}

}  // namespace graphfeed
