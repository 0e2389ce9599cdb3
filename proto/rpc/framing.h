#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"

// A payload is sent as protobuf messages with one `bytes` field. That field's tag and length are
// written by hand, so that gRPC sends the bytes without a copy and the receiver copies them once.
namespace graphfeed::rpc {

// Large enough to amortise a message, small enough to stay in cache between gather and send.
inline constexpr uint64_t kChunkBytes = kMiB;

// `owner` is dropped when gRPC no longer reads `bytes`.
struct Chunk {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

// Returns a payload's next chunk, or an empty chunk at its end.
using PayloadSource = std::function<Chunk()>;
// Takes a payload's next bytes.
using PayloadSink = std::function<void(std::span<const std::byte>)>;

// A payload of `count` rows that takes little memory: each chunk is packed just before it is sent.
using RowPacker = std::function<void(uint64_t first, uint64_t count, std::byte* out)>;
PayloadSource gathered_in_chunks(uint64_t count, uint64_t row_bytes, RowPacker gather);

// A payload of `parts` in order, without copying them.
PayloadSource payload_of(std::vector<std::span<const std::byte>> parts,
                         std::shared_ptr<const void> owner);

template <typename T>
PayloadSource payload_of(std::vector<T> values) {
  auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return payload_of({std::as_bytes(std::span(*owner))}, owner);
}

// The tag and length that precede `size` bytes in a payload message.
std::string chunk_prefix(uint64_t size);

// Strips the prefix from one payload message, which arrived in `pieces`, and gives `sink` the rest.
void unframe_chunk(std::span<const std::span<const std::byte>> pieces, const PayloadSink& sink);

[[noreturn]] void fail_too_long();
[[noreturn]] void fail_too_short();

// Copies a payload into a sequence of buffers whose sizes are known beforehand.
class PayloadReader {
 public:
  void expect(std::span<std::byte> destination);

  void take(std::span<const std::byte> bytes);
  // Throws if the payload ended early.
  void finish() const;

  PayloadSink sink() {
    return [this](std::span<const std::byte> bytes) { take(bytes); };
  }

 private:
  std::vector<std::span<std::byte>> unfilled_;
  size_t next_ = 0;
};

template <typename T>
std::string pack(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <typename T>
std::vector<T> unpack(const std::string& bytes) {
  if (bytes.size() % sizeof(T) != 0) {
    refuse("{} bytes are not a whole number of {}-byte values", bytes.size(), sizeof(T));
  }
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

}  // namespace graphfeed::rpc
