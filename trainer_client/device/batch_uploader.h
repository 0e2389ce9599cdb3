#pragma once

#include <functional>
#include <map>

#include "graphfeed/trainer_client/device/cuda/uploader.h"
#include "graphfeed/trainer_client/loader/batch_view.h"

namespace graphfeed::client {

// Rows [first, first + count) of a node feature's device cache, as stored.
using ReadCachedRows = std::function<Array(uint32_t type, const FeatureSchema& feature,
                                           uint64_t first, uint64_t count)>;

// Turns a loader's batches on the host into batches on a device. Not thread-safe.
class BatchUploader {
 public:
  // Fills the cache, if there is one.
  BatchUploader(const std::shared_ptr<cuda::Device>& device, const LoaderSchema& schema,
                uint32_t prefetch, std::optional<uint64_t> max_batch_bytes,
                const ReadCachedRows& read);

  BatchView upload(const BatchView& batch);
  // Call it before each pull, which gives slots back.
  void end_leases();
  // Waits for the copies that are still in flight, and says whether there were any.
  bool end_all_leases();

 private:
  // What the device has of a feature, for as long as the loader lives.
  struct Resident {
    cuda::RowFormat format;
    const std::byte* cached = nullptr;
  };

  cuda::RowFormat upload_format(const FeatureSchema& feature, const BatchSchema& batch);
  const std::byte* fill_cache(uint32_t type, const FeatureSchema& feature, uint64_t rows,
                              const ReadCachedRows& read);
  // Empty unless the tensor takes a kernel.
  std::optional<cuda::Uploader::Feature> plan(const BatchView& batch, TensorKey key) const;

  cuda::Uploader uploader_;
  std::map<TensorKey, Resident> residents_;
};

// How many of a batch's feature rows were left out, as the device has them.
uint64_t count_cached_rows(const BatchView& on_host);

}  // namespace graphfeed::client
