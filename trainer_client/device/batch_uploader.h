#pragma once

#include <functional>
#include <map>

#include "graphfeed/trainer_client/device/cuda/uploader.h"
#include "graphfeed/trainer_client/loader/batch_view.h"

namespace graphfeed::client {

// Reads rows [first, first + count) of a node feature's device cache, in their stored format.
using ReadCachedRows = std::function<Array(uint32_t type, const FeatureSchema& feature,
                                           uint64_t first, uint64_t count)>;

// Turns a loader's batches on the host into batches on a device. Not thread-safe.
class BatchUploader {
 public:
  // Blocks until the device cache, if there is one, is filled.
  BatchUploader(const std::shared_ptr<cuda::Device>& device, const LoaderSchema& schema,
                uint32_t prefetch, std::optional<uint64_t> max_batch_bytes,
                const ReadCachedRows& read);

  BatchView upload(const BatchView& batch);
  // Releases the slots of batches that have been copied, and blocks if too many copies are in
  // flight. Call it before each pull, since a pull returns released slots to the server.
  void end_leases();
  // Waits for the copies that are still in flight, and says whether there were any.
  bool end_all_leases();

 private:
  // A feature's format and cached rows, which stay on the device as long as the loader lives.
  struct Resident {
    cuda::RowFormat format;
    const std::byte* cached = nullptr;
  };

  cuda::RowFormat upload_format(const FeatureSchema& feature, const BatchSchema& batch);
  const std::byte* fill_cache(uint32_t type, const FeatureSchema& feature, uint64_t rows,
                              const ReadCachedRows& read);
  // Says how the kernel assembles a tensor. Empty if the tensor is used as it was uploaded.
  std::optional<cuda::Uploader::Feature> plan(const BatchView& batch, TensorKey key) const;

  cuda::Uploader uploader_;
  std::map<TensorKey, Resident> residents_;
};

// Counts the feature rows that a batch leaves out because the device cache holds them.
uint64_t count_cached_rows(const BatchView& on_host);

}  // namespace graphfeed::client
