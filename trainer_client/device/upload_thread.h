#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

namespace graphfeed::client {

// Runs one piece of work at a time beside the trainer. The work is cancelled and joined when this
// is destroyed, or else when the process exits, before CUDA is torn down. So make it only once a
// device is open: exit handlers run in the reverse order of their registration.
class UploadThread {
 public:
  UploadThread();
  UploadThread(const UploadThread&) = delete;
  UploadThread& operator=(const UploadThread&) = delete;
  ~UploadThread();

  // Waits for the last work to end. Returns false, and runs nothing, once the process is exiting.
  bool start(std::function<void()> work);
  // The work must look at is_cancelled() while it waits.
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
