#include "graphfeed/proto/rpc/row_reader.h"

#include <algorithm>
#include <utility>

namespace graphfeed::rpc {

void RowReader::advance() {
  passed_.push_back(std::exchange(chunk_, source_()).owner);
  if (chunk_.bytes.empty()) fail_too_short();
}

const std::byte* RowReader::next_across_chunks(uint64_t size) {
  if (chunk_.bytes.empty()) advance();
  if (chunk_.bytes.size() >= size) return next(size);

  const auto row = std::make_shared_for_overwrite<std::byte[]>(size);
  passed_.push_back(row);
  for (uint64_t filled = 0; filled < size;) {
    if (chunk_.bytes.empty()) advance();
    const uint64_t count = std::min(size - filled, chunk_.bytes.size());
    std::memcpy(row.get() + filled, next(count), count);
    filled += count;
  }
  return row.get();
}

void RowReader::finish() {
  if (!chunk_.bytes.empty() || !source_().bytes.empty()) fail_too_long();
}

}  // namespace graphfeed::rpc
