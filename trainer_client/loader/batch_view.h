#pragma once

#include <map>
#include <memory>

#include "graphfeed/common/array.h"
#include "graphfeed/shm/batch_reader.h"
#include "graphfeed/shm/batch_tensors.h"
#include "graphfeed/trainer_client/loader/batch_memory.h"

namespace graphfeed::cuda {
class Upload;
}

namespace graphfeed::client {

// The graph's schema, and which tensors each of a loader's batches holds.
struct LoaderSchema {
  Schema graph;
  BatchSchema batch;
};

// A device, as DLPack numbers it. The default is the CPU.
struct DeviceId {
  int32_t kind = 1;
  int32_t index = 0;
};

// A batch as plain arrays, which a TensorKey names by their positions in the schema. Each array is
// a view that keeps the whole batch's memory alive, except that small arrays which a trainer is
// likely to keep are copies.
class BatchView {
 public:
  BatchView(std::shared_ptr<const LoaderSchema> schema, BatchMemory memory);
  // Makes the device's form of `on_host`. The result does not hold the host's memory.
  BatchView(const BatchView& on_host, std::shared_ptr<cuda::Upload> upload,
            std::map<TensorKey, Array> tensors, std::map<TensorKey, Array> host_copies);

  const std::shared_ptr<const LoaderSchema>& schema() const { return schema_; }
  const BatchHeader& header() const { return reader_.header(); }
  // These two are empty on a device.
  const BatchMemory& memory() const { return memory_; }
  std::span<const std::byte> bytes() const { return memory_.bytes; }

  // The keys of the batch's arrays, in ascending order.
  std::vector<TensorKey> keys() const;
  std::vector<TensorKey> keys(TensorRole role) const;
  Array tensor(TensorKey key) const;
  // Like tensor(), but never returns a copy.
  Array view(TensorKey key) const;

  // If true, every array but the node counts is a view of device memory.
  bool is_on_device() const { return upload_ != nullptr; }
  DeviceId device() const;
  // Makes a cudaStream_t wait for the batch's upload. Call it once, before any array is used.
  void hand_to(void* stream) const;
  // Whether the caller should copy a device array on that stream, because it is likely to be kept.
  // This is true of every array while the trainer is keeping tensors of earlier batches.
  bool needs_copy(TensorKey key) const;
  // The host's copy of a device array, or null, as for most keys. See device/host_copies.h.
  const Array* host_copy(TensorKey key) const;

 private:
  std::vector<TensorKey> keys_of(std::span<const TensorEntry> entries) const;

  std::shared_ptr<const LoaderSchema> schema_;
  BatchMemory memory_;
  BatchReader reader_;
  std::shared_ptr<cuda::Upload> upload_;
  std::map<TensorKey, Array> on_device_;
  std::map<TensorKey, Array> host_copies_;
};

}  // namespace graphfeed::client
