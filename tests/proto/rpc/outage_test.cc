#include "graphfeed/proto/rpc/outage.h"

#include <thread>

#include "support/testing.h"

namespace graphfeed::rpc {
namespace {

using namespace std::chrono_literals;

TEST(Outage, EndsOnlyWithATryThatBeganAfterTheTimeout) {
  const auto start = Outage::Clock::now();
  Outage outage(200ms);
  auto latest_try = start;
  EXPECT_TRUE(fails_with(ErrorCode::kUnavailable, "recovery timeout of 0.2 s: lost", [&] {
    for (;; latest_try = Outage::Clock::now())
      outage.pause_after(Error::of_connection("lost"), never_interrupt);
  }));
  EXPECT_GE(latest_try - start, 200ms);
}

TEST(Outage, StartsAgainAfterATryThatWentOnForLong) {
  Outage outage(100ms);
  const Error lost = Error::of_connection("lost");
  std::this_thread::sleep_until(outage.note_failure(lost) + 2s);
  outage.note_failure(lost);
  EXPECT_NO_THROW(outage.note_failure(lost));
}

}  // namespace
}  // namespace graphfeed::rpc
