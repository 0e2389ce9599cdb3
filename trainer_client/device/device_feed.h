#pragma once

#include <future>

#include "graphfeed/trainer_client/device/batch_uploader.h"
#include "graphfeed/trainer_client/device/upload_thread.h"
#include "graphfeed/trainer_client/loader/subscription.h"

namespace graphfeed::client {

class Connection;

// With its cache filled, and buffers for `ahead` batches besides those of a plain loop.
std::unique_ptr<BatchUploader> make_uploader(const Connection& connection,
                                             const std::shared_ptr<cuda::Device>& device,
                                             const Subscription& subscription, uint32_t ahead,
                                             const InterruptCheck& check);

// Keeps a loader's next batch on its way to the device, from a thread, while the model works on the
// last. Thread-safe; pulls take turns.
class DeviceFeed {
 public:
  struct Fetched {
    BatchView batch;  // On the host, if its upload has yet to succeed.
    v1::PullBatchReply reply;
    uint64_t cached_rows = 0;
  };

  DeviceFeed(std::shared_ptr<Subscription> subscription, std::unique_ptr<BatchUploader> uploader,
             std::string label);

  Fetched pull(const Pull& pull, const InterruptCheck& check);

 private:
  Fetched fetch(const Pull& pull, const InterruptCheck& check);
  void upload(Fetched& fetched);
  void start_ahead(const Pull& after);
  // Returns once the thread's work is done, with its batch if that is the one wanted.
  std::optional<Fetched> take_ahead(const Pull& wanted, const InterruptCheck& check);

  const std::shared_ptr<Subscription> subscription_;
  const std::string label_;

  std::timed_mutex mutex_;
  // The thread has it while it runs, and otherwise whoever has the mutex.
  const std::unique_ptr<BatchUploader> uploader_;
  Pull ahead_position_{};
  std::future<Fetched> ahead_;
  UploadThread thread_;  // Last, so that it ends before what it uses.
};

}  // namespace graphfeed::client
