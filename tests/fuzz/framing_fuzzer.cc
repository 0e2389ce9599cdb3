// Cuts any bytes into pieces, and compares the readers of payloads with protobuf and plain copies.

#include <deque>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/proto/rpc/row_reader.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

using Sizes = std::vector<uint64_t>;

Sizes choose_sizes(Input& input) {
  Sizes sizes(input.below(8));
  for (uint64_t& size : sizes) size = input.number<uint8_t>();
  return sizes;
}

// Each piece is an allocation of its own, so that reading past it or after it is gone is a report.
std::deque<rpc::Chunk> cut(std::string_view bytes, Sizes sizes) {
  std::deque<rpc::Chunk> pieces;
  Input rest(bytes);
  sizes.push_back(bytes.size());
  for (const uint64_t size : sizes) {
    const std::string_view piece = rest.take(size);
    const auto copy = std::make_shared<std::vector<char>>(piece.begin(), piece.end());
    pieces.push_back({std::as_bytes(std::span(*copy)), copy});
  }
  return pieces;
}

bool succeeds(auto action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    expect(error.code() == ErrorCode::kDamagedData, "a bad reply is called damaged", error.what());
    return false;
  }
}

void check_unframing(const std::string& message, const Sizes& cuts) {
  const std::deque<rpc::Chunk> chunks = cut(message, cuts);
  std::vector<std::span<const std::byte>> pieces(chunks.size());
  std::ranges::transform(chunks, pieces.begin(), &rpc::Chunk::bytes);
  std::string data;
  const bool accepted =
      succeeds([&] { rpc::unframe_chunk(pieces, [&](auto bytes) { data += rpc::pack(bytes); }); });

  std::optional<std::string> expected;
  if (message == rpc::chunk_prefix(0)) expected = "";
  for (size_t prefix = 2; prefix <= 4 && prefix < message.size(); ++prefix) {
    v1::DataReply reply;
    reply.set_data(message.substr(prefix));
    if (reply.SerializeAsString() == message) expected = reply.data();
  }
  expect(accepted == expected.has_value(), "just what protobuf writes is accepted");
  expect(!accepted || data == expected, "the data is what protobuf was given");
}

void check_payload_reader(const std::string& payload, const Sizes& cuts, const Sizes& sizes) {
  std::vector<std::vector<std::byte>> destinations(sizes.begin(), sizes.end());
  rpc::PayloadReader reader;
  for (auto& destination : destinations) reader.expect(destination);
  const bool accepted = succeeds([&] {
    for (const rpc::Chunk& chunk : cut(payload, cuts)) reader.take(chunk.bytes);
    reader.finish();
  });
  std::string filled;
  for (const auto& destination : destinations) filled += rpc::pack<std::byte>(destination);
  expect(accepted == (filled.size() == payload.size()), "only the right length is accepted");
  expect(!accepted || filled == payload, "the destinations hold the payload");
}

void check_row_reader(const std::string& payload, const Sizes& cuts, Sizes sizes) {
  std::deque<rpc::Chunk> chunks = cut(payload, cuts);
  std::erase_if(chunks, [](const rpc::Chunk& chunk) { return chunk.bytes.empty(); });
  std::erase(sizes, 0);
  rpc::RowReader reader([&] {
    if (chunks.empty()) return rpc::Chunk();
    rpc::Chunk chunk = std::move(chunks.front());
    chunks.pop_front();
    return chunk;
  });
  // Rows are read as late as they may be.
  std::vector<std::span<const std::byte>> rows;
  std::string read;
  const auto release = [&] {
    for (const auto row : std::exchange(rows, {})) read += rpc::pack(row);
    reader.release();
  };
  const bool accepted = succeeds([&] {
    for (const uint64_t size : sizes) {
      rows.emplace_back(reader.next(size), size);
      if (size % 3 == 0) release();
    }
    reader.finish();
  });
  release();
  uint64_t total = 0;
  for (const uint64_t size : sizes) total += size;
  expect(accepted == (total == payload.size()), "only the right length is accepted");
  expect(payload.starts_with(read), "the rows are the payload's");
}

}  // namespace

std::vector<std::string> make_seeds() {
  std::vector<std::string> seeds;
  for (const size_t size : {1, 7, 127, 128, 300}) {
    // Two cuts, and three rows that add up to the second of these messages.
    seeds.push_back("\2\1\3\3\2\3\4" + rpc::chunk_prefix(size) + noise(size, size));
  }
  return seeds;
}

void run(Input input) {
  const Sizes cuts = choose_sizes(input);
  const Sizes sizes = choose_sizes(input);
  const std::string bytes(input.rest());
  check_unframing(bytes, cuts);
  check_payload_reader(bytes, cuts, sizes);
  check_row_reader(bytes, cuts, sizes);
}

}  // namespace graphfeed::fuzz
