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

struct LoaderSchema {
  Schema graph;
  BatchSchema batch;
};

// As DLPack numbers them.
struct DeviceId {
  int32_t kind = 1;
  int32_t index = 0;
};

// A batch as plain arrays, by position in the schema. Each array is a view, and keeps the whole
// batch's memory alive, except for small ones that a trainer is likely to keep, which are copies.
class BatchView {
 public:
  BatchView(std::shared_ptr<const LoaderSchema> schema, BatchMemory memory);
  // The same batch on a device. It no longer holds the host's memory.
  BatchView(const BatchView& on_host, std::shared_ptr<cuda::Upload> upload,
            std::map<TensorKey, Array> tensors, std::map<TensorKey, Array> host_copies);

  const std::shared_ptr<const LoaderSchema>& schema() const { return schema_; }
  const BatchHeader& header() const { return reader_.header(); }
  // These two are empty on a device.
  const BatchMemory& memory() const { return memory_; }
  std::span<const std::byte> bytes() const { return memory_.bytes; }

  // In rising order.
  std::vector<TensorKey> keys() const;
  std::vector<TensorKey> keys(TensorRole role) const;
  Array tensor(TensorKey key) const;
  // Never a copy.
  Array view(TensorKey key) const;

  // Then all arrays but the node counts are there, and are views.
  bool is_on_device() const { return upload_ != nullptr; }
  DeviceId device() const;
  // Has a cudaStream_t wait for the batch. Call it once, before any array is used.
  void hand_to(void* stream) const;
  // Whether the caller should copy the array on that stream, as it is likely to be kept.
  // That is all of them, while the trainer is keeping tensors of earlier batches.
  bool needs_copy(TensorKey key) const;
  // Null for most keys. See device/host_copies.h.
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
