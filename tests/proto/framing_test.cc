#include "graphfeed/proto/framing.h"

#include "graphfeed/proto/convert.h"
#include "support/testing.h"

namespace graphfeed::rpc {
namespace {

std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

std::string unframe(const std::string& message, size_t cut) {
  const std::array pieces{bytes_of(message).first(cut), bytes_of(message).subspan(cut)};
  std::string data;
  unframe_chunk(pieces, [&](auto bytes) { data += pack(bytes); });
  return data;
}

TEST(Framing, AChunkIsAnOrdinaryMessageHoweverItIsCut) {
  for (const size_t size : {1, 127, 128, 70'000}) {
    const std::string data(size, 'x');
    v1::DataReply message;
    message.set_data(data);
    ASSERT_EQ(chunk_prefix(size) + data, serialize(message));
    for (const size_t cut : {0, 1, 2, 3}) EXPECT_EQ(unframe(serialize(message), cut), data);
  }
}

TEST(Framing, RefusesWhatIsNotAChunk) {
  for (const std::string& message :
       {std::string(), std::string("z"), std::string("z\x80"), chunk_prefix(4) + "abc",
        chunk_prefix(2) + "abc", std::string("\n\1a")}) {
    EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "not a chunk", [&] { unframe(message, 0); }));
  }
}

TEST(PayloadReader, PlacesRowsThatStraddleChunksAndChecksTheLength) {
  std::string rows(9, '.');
  const std::array<uint32_t, 2> positions{2, 0};
  PayloadReader reader;
  reader.expect_rows(reinterpret_cast<std::byte*>(rows.data()), 3, positions);
  reader.take(bytes_of("abcd"));
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "shorter", [&] { reader.finish(); }));
  reader.take(bytes_of("ef"));
  reader.finish();
  EXPECT_EQ(rows, "def...abc");
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "longer", [&] { reader.take(bytes_of("g")); }));
}

}  // namespace
}  // namespace graphfeed::rpc
