#pragma once

#include <memory>
#include <vector>

#include "graphfeed/proto/rpc/framing.h"

namespace graphfeed::rpc {

// Returns pointers to a payload's rows in the receive buffers, so that the caller's copy is the
// only one. Only the few rows that straddle two chunks are copied first.
class RowReader {
 public:
  explicit RowReader(PayloadSource source) : source_(std::move(source)) {}

  // The next row, valid until release(). `size` is positive.
  const std::byte* next(uint64_t size) {
    if (chunk_.bytes.size() < size) [[unlikely]]
      return next_across_chunks(size);
    const std::byte* row = chunk_.bytes.data();
    chunk_.bytes = chunk_.bytes.subspan(size);
    return row;
  }

  void release() { passed_.clear(); }
  // Throws if any of the payload is left.
  void finish();

 private:
  const std::byte* next_across_chunks(uint64_t size);
  void advance();

  PayloadSource source_;
  Chunk chunk_;
  std::vector<std::shared_ptr<const void>> passed_;
};

}  // namespace graphfeed::rpc
