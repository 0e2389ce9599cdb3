#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

namespace graphfeed::client {

// Runs one task at a time on a background thread. The task is cancelled and joined when this object
// is destroyed, or else when the process exits, before CUDA is torn down. To get that order,
// construct it only after a device is open: exit handlers run in reverse order of registration.
class UploadThread {
 public:
  UploadThread();
  UploadThread(const UploadThread&) = delete;
  UploadThread& operator=(const UploadThread&) = delete;
  ~UploadThread();

  // Blocks until the previous task has ended, and starts `work`. Returns false, and runs nothing,
  // once the process is exiting.
  bool start(std::function<void()> work);
  // Only sets a flag. The task must poll is_cancelled() while it waits.
  void cancel() { cancelled_ = true; }
  bool is_cancelled() const { return cancelled_; }

 private:
  static void stop_all();
  void stop();

  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace graphfeed::client
