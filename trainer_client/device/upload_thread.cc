#include "graphfeed/trainer_client/device/upload_thread.h"

#include <unistd.h>

#include <cstdlib>
#include <set>

namespace graphfeed::client {
namespace {

struct UploadThreads {
  const pid_t process = getpid();
  std::mutex mutex;
  std::set<UploadThread*> living;
  bool is_exiting = false;
};

UploadThreads& upload_threads() {
  // A loader may outlive static objects.
  static auto* const kThreads = new UploadThreads;
  return *kThreads;
}

}  // namespace

UploadThread::UploadThread() {
  UploadThreads& all = upload_threads();
  [[maybe_unused]] static const int kRegistered = std::atexit(stop_all);
  const std::lock_guard lock(all.mutex);
  stopped_ = all.is_exiting;
  all.living.insert(this);
}

UploadThread::~UploadThread() {
  stop();
  const std::lock_guard lock(upload_threads().mutex);
  upload_threads().living.erase(this);
}

bool UploadThread::start(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return false;
  if (thread_.joinable()) thread_.join();
  cancelled_ = false;
  thread_ = std::thread(std::move(work));
  return true;
}

void UploadThread::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  cancel();
  if (thread_.joinable()) thread_.join();
}

void UploadThread::stop_all() {
  UploadThreads& all = upload_threads();
  if (getpid() != all.process) return;  // A fork has none of the threads.
  const std::lock_guard lock(all.mutex);
  all.is_exiting = true;
  for (UploadThread* thread : all.living) thread->cancel();
  for (UploadThread* thread : all.living) thread->stop();
}

}  // namespace graphfeed::client
