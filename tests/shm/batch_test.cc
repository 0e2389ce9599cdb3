#include <cstring>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/shm/batch_reader.h"
#include "graphfeed/shm/batch_writer.h"
#include "support/testing.h"

namespace graphfeed {
namespace {

constexpr TensorKey kKey{TensorRole::kEdgeFeature, 2, 3, 4};

class BatchLayout : public testing::Test {
 protected:
  BatchLayout() {
    std::memset(slot.data(), 0xff, slot.size());
    BatchWriter writer(slot.bytes(), slot.size(), nullptr);
    *reinterpret_cast<int64_t*>(writer.add(kKey, 1, sizeof(int64_t))) = 77;
    bytes = slot.bytes().first(writer.finish(5, 6, 7));
  }

  uint64_t* words() const { return reinterpret_cast<uint64_t*>(slot.data()); }

  Mapping slot = Mapping::anonymous(4096);
  std::span<std::byte> bytes;
};

// Clients of any release read these bytes.
TEST_F(BatchLayout, IsPinned) {
  const std::vector<uint64_t> expected{0x1'54424647,
                                       192,
                                       128,
                                       1,
                                       5,
                                       6,
                                       7,
                                       0,  // The header.
                                       77,
                                       0,
                                       0,
                                       0,
                                       0,
                                       0,
                                       0,
                                       0,  // The tensor.
                                       0x2'00000009,
                                       0x4'00000003,
                                       64,
                                       1,
                                       8,
                                       0,
                                       0,
                                       0};
  EXPECT_EQ(std::vector(words(), words() + bytes.size() / 8), expected);
  EXPECT_EQ(BatchReader(bytes).find(kKey, 8).data, slot.data() + 64);
}

TEST_F(BatchLayout, RefusesDamage) {
  const auto refused = [&](std::span<const std::byte> batch) {
    return fails_with(ErrorCode::kDamagedData, "batch", [&] { BatchReader(batch).find(kKey, 8); });
  };
  EXPECT_TRUE(refused(bytes.first(10)));
  EXPECT_TRUE(refused(bytes.first(128)));
  for (const size_t word : {0, 1, 2, 3, 16, 18, 19, 20}) {
    words()[word] ^= uint64_t{1} << 62;
    EXPECT_TRUE(refused(bytes)) << word;
    words()[word] ^= uint64_t{1} << 62;
  }
}

TEST_F(BatchLayout, AsksForRoomBeforeWritingAndNeverOverruns) {
  std::vector<uint64_t> requests;
  BatchWriter writer(slot.bytes(), 0,
                     [&](uint64_t needed) { return requests.emplace_back(needed); });
  writer.add(kKey, 10, 10);
  EXPECT_EQ(requests, std::vector<uint64_t>{192});
  EXPECT_TRUE(fails_with(ErrorCode::kInternal, "overruns", [&] { writer.add(kKey, 4096, 1); }));
}

}  // namespace
}  // namespace graphfeed
