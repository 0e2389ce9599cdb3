#include "graphfeed/proto/rpc/framing.h"

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/row_reader.h"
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

TEST(PayloadReader, FillsDestinationsThatStraddleChunksAndChecksTheLength) {
  std::string rows(9, '.');
  PayloadReader reader;
  reader.expect(std::as_writable_bytes(std::span(rows).last(3)));
  reader.expect({});
  reader.expect(std::as_writable_bytes(std::span(rows).first(3)));
  reader.take(bytes_of("abcd"));
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "shorter", [&] { reader.finish(); }));
  reader.take(bytes_of("ef"));
  reader.finish();
  EXPECT_EQ(rows, "def...abc");
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "longer", [&] { reader.take(bytes_of("g")); }));
}

TEST(RowReader, PointsIntoChunksAndJoinsOnlyRowsThatStraddle) {
  const std::string first = "abcd", second = "e", third = "fghi";
  RowReader reader(payload_of({bytes_of(first), bytes_of(second), bytes_of(third)}, nullptr));
  EXPECT_EQ(reader.next(3), bytes_of(first).data());
  EXPECT_EQ(pack(std::span(reader.next(3), 3)), "def");
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "longer", [&] { reader.finish(); }));
  EXPECT_EQ(reader.next(3), bytes_of(third).data() + 1);
  reader.finish();
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "shorter", [&] { reader.next(1); }));
}

}  // namespace
}  // namespace graphfeed::rpc
