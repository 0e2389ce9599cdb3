#include "graphfeed/tables/shard.h"

#include <atomic>

#include "support/item_table.h"
#include "support/threads.h"

namespace graphfeed::tables {
namespace {

class SharedShard : public ItemTableTest {
 protected:
  std::vector<float> read() {
    return values_from([&](std::byte* out) { shard->read(keys, out); });
  }

  void write(float value, const InterruptCheck& check = never_interrupt) {
    shard->write(keys, rows_with(value).addresses, check);
  }

  // With SGD, it adds 1 to every row.
  void step(const v1::UpdateRule& rule) {
    const HeldRows values = rows_with(-1);
    std::vector<Gradient> gradients;
    gradients.reserve(keys.size());
    for (const uint64_t key : keys) gradients.push_back({key, values.addresses[0]});
    shard->apply(rule, 1, gradients, {});
  }

  uint64_t steps_of(const std::string& optimizer) const {
    v1::ShardState state;
    shard->describe(state);
    return state.info().steps().contains(optimizer) ? state.info().steps().at(optimizer) : 0;
  }

  void renew() { shard.emplace(book, table, std::vector<uint32_t>{0, 1}, storage); }

  std::optional<Shard> shard{std::in_place, book, table, std::vector<uint32_t>{0, 1}, storage};
  const std::vector<uint64_t> keys = shard->find_rows(book, items);
};

TEST_F(SharedShard, ReadersSeeEachRowWholeAmongWritesAndSteps) {
  run_together(4, [&](int thread) {
    for (int i = 0; i < 200; ++i) {
      if (thread == 0) write(static_cast<float>(1000 * i));
      if (thread == 1) step(sgd);
      if (thread >= 2) read();
    }
  });
  EXPECT_GE(read()[0], 199'000);
}

TEST_F(SharedShard, ASaveHasTheRowsOfJustTheStepsThatItCountsAndNoStepIsLost) {
  step(sgd);
  run_together(3, [&](int thread) {
    for (int i = 0; i < 100; ++i) {
      if (thread > 0) {
        step(sgd);
        continue;
      }
      std::optional<Shard::Contents> copy;
      shard->freeze("save", [&](const Shard::Contents& now) { copy = shard->copy_of(now); });
      EXPECT_EQ(values_from([&](std::byte* out) { std::ranges::copy(copy->rows.bytes(), out); }),
                all(static_cast<float>(copy->steps.at("sgd"))));
      EXPECT_GE(steps_of("sgd"), copy->steps.at("sgd"));
    }
  });
  EXPECT_EQ(read(), all(201));
}

TEST_F(SharedShard, ASaveHoldsUpWritersButNotReaders) {
  std::future<void> writing;
  shard->freeze("save", [&](const Shard::Contents&) {
    writing = in_thread([&] { write(1); });
    EXPECT_EQ(writing.wait_for(kInterruptPeriod), std::future_status::timeout);
    in_thread([&] { EXPECT_EQ(read(), all(0)); }).get();
  });
  writing.get();
  EXPECT_EQ(read(), all(1));
}

TEST_F(SharedShard, AWriteThatIsGivenUpWhileItWaitsChangesNothing) {
  std::atomic<bool> is_given_up = false;
  std::future<void> writing;
  shard->freeze("save", [&](const Shard::Contents&) {
    writing = in_thread(
        [&] { EXPECT_THROW(write(1, [&] { is_given_up ? refuse("given up") : void(); }), Error); });
    EXPECT_EQ(writing.wait_for(kInterruptPeriod), std::future_status::timeout);
    is_given_up = true;
  });
  writing.get();
  EXPECT_EQ(read(), all(0));
}

TEST_F(SharedShard, GrowingToALaterVersionLosesNoStepAndTearsNoRow) {
  const Book later = open_version(3);
  for (int round = 0; round < 30; ++round) {
    renew();
    run_together(4, [&](int thread) {
      if (thread < 2) return shard->grow_to(later);
      for (int i = 0; i < 5; ++i) thread == 2 ? step(sgd) : void(read());
    });
    ASSERT_EQ(shard->row_count(), kItems + 1);
    ASSERT_EQ(read(), all(5));
  }
}

TEST_F(SharedShard, ThreadsThatBeginWithAnOptimizerTogetherShareOneState) {
  v1::UpdateRule adagrad = sgd;
  adagrad.mutable_adagrad()->set_eps(1e-10);
  for (int i = 0; i < 4; ++i) step(adagrad);
  const std::vector<float> in_turn = read();
  for (int round = 0; round < 30; ++round) {
    renew();
    run_together(4, [&](int) {
      step(adagrad);
      EXPECT_EQ(shard->byte_count(), 2 * kItems * kWidth * sizeof(float));
    });
    ASSERT_EQ(steps_of("adagrad"), 4);
    ASSERT_EQ(read(), in_turn);
  }
}

}  // namespace
}  // namespace graphfeed::tables
