#include "graphfeed/proto/rpc/framing.h"

#include <algorithm>
#include <utility>

namespace graphfeed::rpc {
namespace {

constexpr char kDataTag = 15 << 3 | 2;  // Field 15, length-delimited.
constexpr uint64_t kLongestPrefix = 11;

}  // namespace

PayloadSource gathered_in_chunks(uint64_t count, uint64_t row_bytes, RowPacker gather) {
  return [=, gather = std::move(gather), next = uint64_t{0},
          rest = PayloadSource()]() mutable -> Chunk {
    // `rest` has bytes left only if one row is longer than a chunk.
    if (Chunk chunk = rest ? rest() : Chunk(); !chunk.bytes.empty()) return chunk;
    if (next == count) return {};
    const uint64_t rows = std::clamp<uint64_t>(kChunkBytes / row_bytes, 1, count - next);
    const auto buffer = std::make_shared_for_overwrite<std::byte[]>(rows * row_bytes);
    gather(std::exchange(next, next + rows), rows, buffer.get());
    rest = payload_of({{buffer.get(), rows * row_bytes}}, buffer);
    return rest();
  };
}

PayloadSource payload_of(std::vector<std::span<const std::byte>> parts,
                         std::shared_ptr<const void> owner) {
  return [parts = std::move(parts), owner = std::move(owner), next = size_t{0}]() mutable -> Chunk {
    while (next < parts.size() && parts[next].empty()) ++next;
    if (next == parts.size()) return {};
    const auto bytes = parts[next].first(std::min(parts[next].size(), kChunkBytes));
    parts[next] = parts[next].subspan(bytes.size());
    return {bytes, owner};
  };
}

std::string chunk_prefix(uint64_t size) {
  std::string prefix(1, kDataTag);
  for (; size >= 0x80; size >>= 7) prefix += static_cast<char>(size | 0x80);
  return prefix + static_cast<char>(size);
}

void unframe_chunk(std::span<const std::span<const std::byte>> pieces, const PayloadSink& sink) {
  uint64_t total = 0;
  std::string start;
  for (const auto piece : pieces) {
    total += piece.size();
    start += pack(piece.first(std::min(piece.size(), kLongestPrefix - start.size())));
  }
  // The prefix ends with the first byte after the tag that has no continuation bit.
  uint64_t skip = 1;
  while (skip < start.size() && (start[skip] & 0x80)) ++skip;
  if (++skip > start.size() || start.substr(0, skip) != chunk_prefix(total - skip)) {
    fail(ErrorCode::kDamagedData, "a reply of {} bytes is not a chunk of data", total);
  }
  for (const auto piece : pieces) {
    if (piece.size() > skip) sink(piece.subspan(skip));
    skip -= std::min(skip, piece.size());
  }
}

void PayloadReader::expect(std::span<std::byte> destination) {
  if (!destination.empty()) unfilled_.push_back(destination);
}

void PayloadReader::take(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (next_ == unfilled_.size()) fail_too_long();
    std::span<std::byte>& room = unfilled_[next_];
    const uint64_t count = std::min(bytes.size(), room.size());
    std::memcpy(room.data(), bytes.data(), count);
    bytes = bytes.subspan(count);
    room = room.subspan(count);
    next_ += room.empty();
  }
}

void PayloadReader::finish() const {
  if (next_ < unfilled_.size()) fail_too_short();
}

void fail_too_long() { fail(ErrorCode::kDamagedData, "a reply is longer than was asked for"); }
void fail_too_short() { fail(ErrorCode::kDamagedData, "a reply is shorter than was asked for"); }

}  // namespace graphfeed::rpc
