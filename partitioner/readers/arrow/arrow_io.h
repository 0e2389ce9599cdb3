#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/result.h>

#include <deque>
#include <future>
#include <thread>

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/workspace.h"

// Adapts Graphfeed's files, memory bound and errors to Arrow's interfaces.
namespace graphfeed {

// Throws unless the status is OK: the Error that an adapter below passed to Arrow, or else
// `complaint` and the cause.
void check(const arrow::Status& status, const std::string& complaint = "Arrow cannot read it");

template <typename T, typename... Complaint>
T checked(arrow::Result<T> result, const Complaint&... complaint) {
  if (!result.ok()) check(result.status(), complaint...);
  return *std::move(result);
}

// Neither pool keeps freed memory. bounded_pool() checks large buffers against the memory bound.
arrow::MemoryPool* plain_pool();
std::shared_ptr<arrow::MemoryPool> bounded_pool(const Workspace& workspace);

std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(std::shared_ptr<const DiskFile> file,
                                                           arrow::MemoryPool* pool);

// Runs each task on its own thread, as many at once as the memory bound allows. Results go to
// `take` in order, on the caller's thread. add() blocks at the limit, finish() blocks for all
// tasks, and both rethrow a task's error.
template <typename Result>
class OrderedTasks {
 public:
  OrderedTasks(const Workspace& workspace, std::function<void(Result)> take)
      : most_at_once_(most_at_once(workspace)), take_(std::move(take)) {}

  static uint64_t most_at_once(const Workspace& workspace) {
    constexpr uint64_t kTaskMemory = 24 * kMiB;
    return std::clamp<uint64_t>(workspace.spare_memory() / 2 / kTaskMemory, 1,
                                std::thread::hardware_concurrency() + 2);
  }

  template <typename Task>
  void add(Task task) {
    running_.push_back(std::async(std::launch::async, std::move(task)));
    if (running_.size() >= most_at_once_) take_first();
  }
  void finish() {
    while (!running_.empty()) take_first();
  }

 private:
  void take_first() {
    take_(running_.front().get());
    running_.pop_front();
  }

  uint64_t most_at_once_;
  std::function<void(Result)> take_;
  std::deque<std::future<Result>> running_;
};

}  // namespace graphfeed
