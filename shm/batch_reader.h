#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "graphfeed/shm/batch_layout.h"

namespace graphfeed {

// Throws a "batch is damaged" error unless `holds` is true.
void require_of_batch(bool holds, const char* complaint);

// Finds the tensors in a batch's bytes, which it checks but does not own.
class BatchReader {
 public:
  explicit BatchReader(std::span<const std::byte> bytes);

  const BatchHeader& header() const { return header_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  const std::vector<TensorEntry>& table() const { return table_; }

  struct Tensor {
    const std::byte* data;
    uint64_t rows;
  };

  // Throws if the tensor is missing or has rows of another size.
  Tensor find(TensorKey key, uint64_t row_bytes) const;

 private:
  std::span<const std::byte> bytes_;
  BatchHeader header_;
  std::vector<TensorEntry> table_;
};

}  // namespace graphfeed
