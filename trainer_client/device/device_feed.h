#pragma once

#include <future>

#include "graphfeed/trainer_client/device/batch_uploader.h"
#include "graphfeed/trainer_client/device/upload_thread.h"
#include "graphfeed/trainer_client/loader/subscription.h"

namespace graphfeed::client {

class Connection;

// Makes an uploader and fills its device cache. It may have buffers for `ahead` batches besides
// those that the trainer holds.
std::unique_ptr<BatchUploader> make_uploader(const Connection& connection,
                                             const std::shared_ptr<cuda::Device>& device,
                                             const Subscription& subscription, uint32_t ahead,
                                             const InterruptCheck& check);

// Pulls and uploads a loader's next batch on a background thread, while the model works on the
// current one. Thread-safe; concurrent pulls run one at a time.
class DeviceFeed {
 public:
  struct Fetched {
    BatchView batch;  // Still on the host if its upload has not succeeded yet.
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
  // Blocks until the background thread is done, and returns its batch if that is the one wanted.
  std::optional<Fetched> take_ahead(const Pull& wanted, const InterruptCheck& check);

  const std::shared_ptr<Subscription> subscription_;
  const std::string label_;

  std::timed_mutex mutex_;
  // Used by the background thread while that runs, and otherwise by the holder of the mutex.
  const std::unique_ptr<BatchUploader> uploader_;
  Pull ahead_position_{};
  std::future<Fetched> ahead_;
  UploadThread thread_;  // Declared last, so that it ends before the members that it uses.
};

}  // namespace graphfeed::client
