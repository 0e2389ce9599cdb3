#include "graphfeed/proto/rpc/grpc_common.h"

#include <array>
#include <utility>
#include <vector>

namespace graphfeed::rpc {
namespace {

constexpr std::array<std::pair<ErrorCode, grpc::StatusCode>, 9> kCodes{{
    {ErrorCode::kInvalidArgument, grpc::INVALID_ARGUMENT},
    {ErrorCode::kUnknownLoader, grpc::NOT_FOUND},
    {ErrorCode::kDamagedData, grpc::DATA_LOSS},
    {ErrorCode::kResourceExhausted, grpc::RESOURCE_EXHAUSTED},
    {ErrorCode::kUnavailable, grpc::UNAVAILABLE},
    {ErrorCode::kOperatingSystem, grpc::FAILED_PRECONDITION},
    {ErrorCode::kInternal, grpc::INTERNAL},
    {ErrorCode::kAccessDenied, grpc::UNAUTHENTICATED},
    {ErrorCode::kTableLost, grpc::ABORTED},
}};

// Escaping may triple a message's length, and gRPC drops a status of over 8 KiB.
constexpr size_t kLongestMessage = 2000;

// A google.rpc.Status with only its code. It marks a status as coming from a handler. An
// UNAVAILABLE with this mark does not mean that the caller's own connection failed.
std::string details_of(grpc::StatusCode code) { return {'\x08', static_cast<char>(code)}; }

}  // namespace

grpc::Status to_status(const Error& error) {
  grpc::StatusCode code = grpc::INTERNAL;
  for (const auto& [ours, theirs] : kCodes) {
    if (ours == error.code()) code = theirs;
  }
  return {code, std::string(error.what()).substr(0, kLongestMessage), details_of(code)};
}

Error to_error(const grpc::Status& status, const std::string& address) {
  const bool connection_failed =
      status.error_code() == grpc::UNAVAILABLE && status.error_details().empty();
  if (status.error_code() == grpc::UNAUTHENTICATED && status.error_details().empty()) {
    return {ErrorCode::kAccessDenied,
            "the server at " + address + " refused the call: " + status.error_message()};
  }
  for (const auto& [ours, theirs] : kCodes) {
    if (theirs == status.error_code() && !connection_failed) return {ours, status.error_message()};
  }
  if (status.error_code() == grpc::UNIMPLEMENTED)
    return {ErrorCode::kUnavailable, "the server at " + address + " does not know the call"};
  return Error::of_connection("no answer from the server at " + address + ": " +
                              status.error_message());
}

grpc::ByteBuffer to_buffer(std::string bytes) {
  auto* owned = new std::string(std::move(bytes));
  const grpc::Slice slice(
      owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
      owned);
  return {&slice, 1};
}

grpc::ByteBuffer borrow(Chunk chunk) {
  using Owner = std::shared_ptr<const void>;
  const std::array slices{grpc::Slice(chunk_prefix(chunk.bytes.size())),
                          grpc::Slice(
                              const_cast<std::byte*>(chunk.bytes.data()), chunk.bytes.size(),
                              [](void* owner) { delete static_cast<Owner*>(owner); },
                              new Owner(std::move(chunk.owner)))};
  return {slices.data(), slices.size()};
}

void unframe(const grpc::ByteBuffer& message, const std::function<void(Chunk)>& take) {
  const auto slices = std::make_shared<std::vector<grpc::Slice>>();
  if (!message.Dump(slices.get()).ok()) fail(ErrorCode::kDamagedData, "a message is unreadable");
  std::vector<std::span<const std::byte>> pieces;
  pieces.reserve(slices->size());
  for (const grpc::Slice& slice : *slices)
    pieces.push_back(std::as_bytes(std::span(slice.begin(), slice.size())));
  unframe_chunk(pieces, [&](std::span<const std::byte> bytes) { take({bytes, slices}); });
}

std::string to_string(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  if (!buffer.Dump(&slices).ok()) return bytes;
  bytes.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) {
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return bytes;
}

}  // namespace graphfeed::rpc
