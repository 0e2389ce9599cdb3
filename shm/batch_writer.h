#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "graphfeed/shm/batch_layout.h"

namespace graphfeed {

// Lays a batch out in a slot, tensor by tensor. The slot never moves, so pointers stay valid.
class BatchWriter {
 public:
  // Makes at least `bytes` of the slot writable and returns the writable size, or throws.
  using Grow = std::function<uint64_t(uint64_t bytes)>;

  BatchWriter(std::span<std::byte> slot, uint64_t reserved_bytes, Grow grow);

  // The most bytes that the header, directory and padding take with `tensor_count` tensors.
  static uint64_t overhead(uint64_t tensor_count);

  // Room for a tensor, which the caller must fill.
  std::byte* add(TensorKey key, uint64_t rows, uint64_t row_bytes);

  uint64_t capacity() const { return slot_.size(); }

  // The batch's final size if tensors of these sizes were added.
  uint64_t size_with(std::span<const uint64_t> tensor_bytes) const;
  // Discards all the tensors.
  void restart();

  // Writes the directory of tensors and the header, and returns the batch's size.
  uint64_t finish(uint64_t epoch, uint64_t step, uint64_t global_size, uint64_t thinned = 0);

 private:
  std::byte* append(uint64_t bytes);

  std::span<std::byte> slot_;
  uint64_t reserved_bytes_;
  Grow grow_;
  uint64_t size_ = sizeof(BatchHeader);
  std::vector<TensorEntry> table_;
};

}  // namespace graphfeed
