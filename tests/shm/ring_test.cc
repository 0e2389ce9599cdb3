#include "graphfeed/shm/ring.h"

#include <sys/stat.h>
#include <unistd.h>

#include "graphfeed/trainer_client/loader/batch_memory.h"
#include "support/testing.h"

namespace graphfeed {
namespace {

class RingTest : public testing::Test {
 protected:
  uint64_t allocated() const {
    struct stat status{};
    fstat(file.get(), &status);
    return status.st_blocks * 512;
  }

  RingGeometry geometry{0, 3, 1024 * kMiB};
  UniqueFd file = create_ring_file(geometry, {});
  Ring ring{file, geometry};
};

TEST_F(RingTest, HasPagesOnlyWhereReservedAndKeepsBytesAsItGrows) {
  EXPECT_EQ(allocated(), 0);
  ring.reserve(file, 1, 0, kReservationUnit);
  ring.slot(1)[9] = std::byte{42};
  ring.reserve(file, 1, kReservationUnit, 3 * kHugePage);
  EXPECT_EQ(allocated(), 3 * kHugePage);
  EXPECT_EQ(Ring(file, geometry).slot(1)[9], std::byte{42});
  ring.discard(1);
  EXPECT_EQ(allocated(), 0);
}

TEST_F(RingTest, CannotBeCutShortOrMappedWithAnotherShape) {
  EXPECT_NE(ftruncate(file.get(), 0), 0);
  EXPECT_TRUE(
      fails_with(ErrorCode::kDamagedData, "wrong size", [&] { Ring(file, {0, 4, kHugePage}); }));
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "no slot 3", [&] { ring.slot(3); }));
}

TEST_F(RingTest, AClosedLoadersSlotsAreFreedAsTheTrainerLetsGo) {
  for (const uint32_t slot : {0, 1}) ring.reserve(file, slot, 0, kHugePage);
  const auto leases = std::make_shared<client::SlotLeases>(ring);
  client::BatchMemory kept = leases->lease(0, 64);
  leases->lease(1, 64);
  EXPECT_EQ(leases->held_count(), 1);
  leases->orphan();
  EXPECT_EQ(allocated(), kHugePage);
  kept = {};
  EXPECT_EQ(allocated(), 0);
}

}  // namespace
}  // namespace graphfeed
