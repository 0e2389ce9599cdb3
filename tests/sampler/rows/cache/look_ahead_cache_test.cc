#include "graphfeed/sampler/rows/cache/look_ahead_cache.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "graphfeed/common/os/mapping.h"

namespace graphfeed {
namespace {

class LookAhead : public testing::Test {
 protected:
  using Bytes = std::vector<std::byte>;

  static std::span<std::byte> formatted(const Mapping& memory) {
    LookAheadCache::format(memory.bytes(), 100);
    return memory.bytes();
  }
  static LookAheadCache::Key key(uint64_t row) {
    return LookAheadCache::key_of(LookAheadCache::key_of({ColumnKind::kNodeFeature, 0}), row);
  }
  static Bytes bytes_of(uint64_t row) {
    Bytes bytes(1 + row % 200);
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(derive(row, i));
    return bytes;
  }
  bool read(uint64_t row, Bytes& out) const {
    out.resize(bytes_of(row).size());
    const std::byte* entry = cache.find(key(row), out.size());
    return entry && LookAheadCache::copy(key(row), entry, out);
  }

  const Mapping memory = Mapping::anonymous(16 * 1024);
  const LookAheadCache cache{formatted(memory)};
};

TEST_F(LookAhead, ARowIsNeededOnlyBeforeItsTicketEvenWhenTicketsComeRound) {
  for (const uint32_t ticket : {7U, 0x10001U, 1U}) {
    cache.note(key(1), ticket);
    EXPECT_TRUE(cache.is_needed_after(key(1), ticket - 5));
    EXPECT_FALSE(cache.is_needed_after(key(1), ticket));
    EXPECT_FALSE(cache.is_needed_after(key(1), ticket + 1));
    EXPECT_FALSE(cache.is_needed_after(key(2), ticket - 5));
  }
}

TEST_F(LookAhead, AnEntryThatIsOverwrittenOrAnotherRowsIsNotTaken) {
  Bytes out;
  cache.keep(key(150), bytes_of(150));
  ASSERT_TRUE(read(150, out));
  EXPECT_EQ(out, bytes_of(150));

  auto* entry = const_cast<std::byte*>(cache.find(key(150), out.size()));
  EXPECT_FALSE(LookAheadCache::copy(key(350), entry, out));
  entry[100] ^= std::byte{1};
  EXPECT_FALSE(read(150, out));
}

TEST_F(LookAhead, WritersThatOverrunEachOtherNeverGiveAWrongRow) {
  std::atomic<uint64_t> found = 0;
  std::atomic<uint64_t> wrong = 0;
  const auto work = [&](uint64_t seed) {
    Bytes out;
    for (uint64_t i = 0; i < 100'000; ++i) {
      const uint64_t row = derive(seed, i) % 400;
      if (!read(row, out)) {
        cache.keep(key(row), bytes_of(row));
      } else {
        ++(out == bytes_of(row) ? found : wrong);
      }
    }
  };
  {
    const std::jthread one(work, 1);
    const std::jthread two(work, 2);
    work(3);
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(found, 10'000);
}

}  // namespace
}  // namespace graphfeed
