#include "graphfeed/partition_book/sorted_set.h"

#include <gtest/gtest.h>

#include <cstring>
#include <set>
#include <vector>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

// A set's bytes as the format has them, made without the partitioner.
struct StoredSet {
  StoredSet(uint64_t limit, const std::set<uint64_t>& members)
      : shape(limit, members.size()), memory(divide_up(shape.bytes(), sizeof(uint64_t))) {
    if (memory.empty()) return;
    for (uint64_t bucket = 0; bucket < shape.directory_entries(); ++bucket)
      memory[bucket] = std::distance(members.begin(), members.lower_bound(bucket << shape.shift));
    const std::vector<uint16_t> lows(members.begin(), members.end());
    std::memcpy(&memory[shape.directory_entries()], lows.data(), lows.size() * sizeof(uint16_t));
  }

  SortedSet view() const { return {shape, reinterpret_cast<const std::byte*>(memory.data())}; }

  SortedSet::Shape shape;
  std::vector<uint64_t> memory;
};

std::set<uint64_t> draw_members(uint64_t first, uint64_t end, uint64_t count) {
  std::set<uint64_t> members;
  for (uint64_t i = 0; members.size() < count; ++i)
    members.insert(first + reduce(derive(count, i), end - first));
  return members;
}

void expect_same_as(uint64_t limit, const std::set<uint64_t>& members) {
  SCOPED_TRACE(testing::Message() << members.size() << " below " << limit);
  const StoredSet stored(limit, members);
  const SortedSet set = stored.view();
  EXPECT_TRUE(set.is_intact());
  std::vector<uint64_t> visited;
  set.for_each([&](uint64_t rank, uint64_t value) {
    EXPECT_EQ(rank, visited.size());
    EXPECT_EQ(set.at(rank), value);
    visited.push_back(value);
  });
  EXPECT_EQ(visited, std::vector(members.begin(), members.end()));
  for (uint64_t value = 0, rank = 0; value < limit; ++value)
    ASSERT_EQ(set.rank_of(value), members.contains(value) ? rank++ : SortedSet::kAbsent) << value;
}

TEST(SortedSet, AgreesWithAPlainSetAtEveryDensity) {
  for (const uint64_t limit : {1, 2, 64, 65, 1000}) {
    for (const uint64_t count : {0UL, 1UL, limit / 50, limit / 2, limit - 1, limit})
      expect_same_as(limit, draw_members(0, limit, count));
  }
}

TEST(SortedSet, TellsApartNumbersThatHaveTheSameLowBits) {
  constexpr uint64_t kLows = 1 << 16;
  expect_same_as(4 * kLows, {0, kLows - 1, kLows, 3 * kLows, 4 * kLows - 1});
  expect_same_as(3 * kLows + 1, draw_members(0, 3 * kLows + 1, 3000));
  // A few full buckets between empty ones.
  expect_same_as(3 * kLows, draw_members(kLows - 500, kLows + 500, 900));
}

TEST(SortedSet, TakesAFewBytesAMemberAndNoneWhenFullOrEmpty) {
  constexpr uint64_t kLimit = 1'000'000;
  for (const uint64_t count : {1000UL, 62'501UL, kLimit / 2, kLimit - 1})
    EXPECT_LE(SortedSet::Shape(kLimit, count).bytes(), count * 5 / 2 + 16) << count;
  for (const uint64_t count : {0UL, kLimit}) EXPECT_EQ(SortedSet::Shape(kLimit, count).bytes(), 0);
}

TEST(SortedSet, ADamagedWordIsNoticedAndGivesNoAnswerOutOfRange) {
  constexpr uint64_t kLimit = 1000;
  constexpr uint64_t kCount = 100;
  const StoredSet intact(kLimit, draw_members(0, kLimit, kCount));
  for (size_t word = 0; word < intact.memory.size(); ++word) {
    StoredSet damaged = intact;
    damaged.memory[word] = ~damaged.memory[word];
    const SortedSet set = damaged.view();
    EXPECT_FALSE(set.is_intact()) << word;
    for (uint64_t rank = 0; rank < kCount; ++rank) ASSERT_LT(set.at(rank), kLimit) << word;
    for (uint64_t value = 0; value < kLimit; ++value) {
      const uint64_t rank = set.rank_of(value);
      ASSERT_TRUE(rank < kCount || rank == SortedSet::kAbsent) << word;
    }
  }
}

}  // namespace
}  // namespace graphfeed
