#include "graphfeed/shm/batch_reader.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

bool fits(uint64_t offset, uint64_t rows, uint64_t row_bytes, uint64_t size) {
  // Any number of zero-byte rows would fit, but the number must still be a valid int64 dimension.
  return offset % kCacheLine == 0 && rows <= INT64_MAX &&
         saturating_add(offset, saturating_multiply(rows, row_bytes)) <= size;
}

}  // namespace

void require_of_batch(bool holds, const char* complaint) {
  if (!holds) fail(ErrorCode::kDamagedData, "a batch is damaged: {}", complaint);
}

BatchReader::BatchReader(std::span<const std::byte> bytes) : bytes_(bytes) {
  require_of_batch(bytes.size() >= sizeof(header_), "it is shorter than its header");
  std::memcpy(&header_, bytes.data(), sizeof(header_));
  require_of_batch(header_.magic == kBatchMagic, "its header is not a batch's");
  if (header_.version != kBatchVersion) {
    fail(ErrorCode::kDamagedData, "the server writes batch layout {}, and this client reads {}",
         header_.version, kBatchVersion);
  }
  require_of_batch(header_.size == bytes.size(), "its size is not the one in its header");
  require_of_batch(
      fits(header_.table_offset, header_.tensor_count, sizeof(TensorEntry), bytes.size()),
      "its table is out of bounds");

  const auto* table = reinterpret_cast<const TensorEntry*>(bytes.data() + header_.table_offset);
  table_.assign(table, table + header_.tensor_count);
  require_of_batch(
      std::ranges::adjacent_find(table_, std::greater_equal(), &TensorEntry::key) == table_.end(),
      "its table is out of order");
  for (const TensorEntry& entry : table_) {
    require_of_batch(fits(entry.offset, entry.rows, entry.row_bytes, bytes.size()),
                     "a tensor is out of bounds");
  }
}

BatchReader::Tensor BatchReader::find(TensorKey key, uint64_t row_bytes) const {
  const auto entry = std::ranges::lower_bound(table_, key, {}, &TensorEntry::key);
  require_of_batch(entry != table_.end() && entry->key == key, "a tensor is missing");
  require_of_batch(entry->row_bytes == row_bytes, "a tensor has rows of the wrong size");
  return {bytes_.data() + entry->offset, entry->rows};
}

}  // namespace graphfeed
