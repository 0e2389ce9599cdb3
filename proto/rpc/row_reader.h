#pragma once

#include <memory>
#include <vector>

#include "graphfeed/proto/rpc/framing.h"

namespace graphfeed::rpc {

// Finds the rows of a payload where they arrived, so that the caller's copy is the only one.
// Just the few rows that straddle two chunks are put together first.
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
  // Throws if the payload goes on.
  void finish();

 private:
  const std::byte* next_across_chunks(uint64_t size);
  void advance();

  PayloadSource source_;
  Chunk chunk_;
  std::vector<std::shared_ptr<const void>> passed_;
};

}  // namespace graphfeed::rpc
