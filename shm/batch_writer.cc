#include "graphfeed/shm/batch_writer.h"

#include <algorithm>
#include <cstring>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

uint64_t padded_end(uint64_t start, uint64_t bytes) {
  return saturating_add(saturating_add(start, bytes), -bytes % kCacheLine);
}

}  // namespace

BatchWriter::BatchWriter(std::span<std::byte> slot, uint64_t reserved_bytes, Grow grow)
    : slot_(slot), reserved_bytes_(reserved_bytes), grow_(std::move(grow)) {}

uint64_t BatchWriter::overhead(uint64_t tensor_count) {
  return sizeof(BatchHeader) + kCacheLine + tensor_count * (sizeof(TensorEntry) + kCacheLine);
}

std::byte* BatchWriter::append(uint64_t bytes) {
  const uint64_t end = padded_end(size_, bytes);
  if (end > reserved_bytes_) reserved_bytes_ = grow_(end);
  if (end > std::min(reserved_bytes_, slot_.size())) {
    fail(ErrorCode::kInternal, "a batch of {} bytes overruns its slot", end);
  }
  std::byte* start = slot_.data() + size_;
  std::fill(start + bytes, slot_.data() + end, std::byte{0});
  size_ = end;
  return start;
}

std::byte* BatchWriter::add(TensorKey key, uint64_t rows, uint64_t row_bytes) {
  table_.push_back({key, size_, rows, row_bytes});
  return append(saturating_multiply(rows, row_bytes));
}

uint64_t BatchWriter::size_with(std::span<const uint64_t> tensor_bytes) const {
  uint64_t size = size_;
  for (const uint64_t bytes : tensor_bytes) size = padded_end(size, bytes);
  return padded_end(size, (table_.size() + tensor_bytes.size()) * sizeof(TensorEntry));
}

void BatchWriter::restart() {
  size_ = sizeof(BatchHeader);
  table_.clear();
}

uint64_t BatchWriter::finish(uint64_t epoch, uint64_t step, uint64_t global_size,
                             uint64_t thinned) {
  // The entries form a few sorted runs, on which a merge sort is faster.
  std::ranges::stable_sort(table_, {}, &TensorEntry::key);
  BatchHeader header{.table_offset = size_,
                     .tensor_count = table_.size(),
                     .epoch = epoch,
                     .step = step,
                     .global_size = global_size,
                     .thinned = thinned};
  const auto table = std::as_bytes(std::span(table_));
  std::ranges::copy(table, append(table.size()));
  header.size = size_;
  std::memcpy(slot_.data(), &header, sizeof(header));
  return size_;
}

}  // namespace graphfeed
