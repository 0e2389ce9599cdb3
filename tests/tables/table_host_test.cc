#include "graphfeed/tables/table_host.h"

#include <atomic>

#include "graphfeed/partition_book/versions.h"
#include "support/item_table.h"
#include "support/testing.h"
#include "support/threads.h"

namespace graphfeed::tables {
namespace {

// A host without peers, called as the table service's threads call it.
class SharedHost : public ItemTableTest {
 protected:
  static constexpr int kRanks = 3;

  v1::TablesReply coordinate(const v1::CoordinatorRequest& request) {
    return host.coordinate(book, request, never_interrupt);
  }

  v1::Table open(const std::string& job = "job") {
    v1::CoordinatorRequest request;
    (*request.mutable_open()->mutable_table() = table).set_job(job);
    return coordinate(request).tables(0).table();
  }

  void drop(const v1::Table& own) {
    v1::CoordinatorRequest request;
    *request.mutable_drop()->mutable_table() = own;
    coordinate(request);
  }

  RowRouter router(const v1::Table& own) { return host.router(book, own, items, never_interrupt); }

  std::vector<float> read(const v1::Table& own) {
    return values_from([&](std::byte* out) { router(own).read(out, never_interrupt); });
  }

  static v1::CoordinatorRequest vote_of(int rank, uint64_t sequence) {
    v1::CoordinatorRequest request;
    v1::StepRequest& step = *request.mutable_vote()->mutable_step();
    step.set_sequence(sequence);
    step.set_timeout_ms(std::chrono::milliseconds(kTestTimeout).count());
    step.mutable_attendance()->set_job("job");
    step.mutable_attendance()->set_member(std::to_string(rank));
    step.mutable_attendance()->set_rank(rank);
    step.mutable_attendance()->set_world_size(kRanks);
    return request;
  }

  // The ranks' gradients differ, and together add 1 to every row.
  void step(const v1::Table& own, int rank, uint64_t sequence) {
    v1::GradientSource source;
    source.set_member(std::to_string(rank));
    source.set_sequence(sequence);
    router(own).stage(sgd, source, rows_with(static_cast<float>(3 * rank - 4)), never_interrupt);
    v1::CoordinatorRequest request = vote_of(rank, sequence);
    request.mutable_vote()->set_may_overflow(sequence % 2 == 0);
    auto& update = *request.mutable_vote()->mutable_step()->add_updates();
    *update.mutable_table() = own;
    *update.mutable_rule() = sgd;
    update.set_has_gradient(true);
    EXPECT_FALSE(coordinate(request).attend_again());
  }

  v1::CheckpointRequest checkpoint(int number, const std::string& job = "job") const {
    v1::CheckpointRequest request;
    request.set_job(job);
    request.set_folder(folder.path() + "/save" + std::to_string(number));
    return request;
  }

  void save(int number) {
    v1::CoordinatorRequest request;
    *request.mutable_save() = checkpoint(number);
    coordinate(request);
  }

  v1::TableInfo load(int number, const std::string& job) {
    v1::CoordinatorRequest request;
    *request.mutable_load() = checkpoint(number, job);
    return coordinate(request).tables(0);
  }

  TableHost host{{.identity = {.server_id = "server",
                               .primary_partitions = {0, 1},
                               .storage = storage,
                               .partitioning = partitioning_in(book->manifest().partitioning_id),
                               .partition_count = 2,
                               .file_roots = FileRoots()},
                  .address = "here",
                  .recovery_timeout = kTestTimeout},
                 create_unnamed_file(folder.path(), "the ledger")};
};

TEST_F(SharedHost, RanksThatOpenATableTogetherGetTheSameOne) {
  std::vector<std::string> ids(8);
  run_together(8, [&](int rank) { ids[rank] = open().id(); });
  EXPECT_EQ(ids, std::vector(8, open().id()));
}

TEST_F(SharedHost, EveryStepCountsOnceAndEverySaveFallsBetweenTwoSteps) {
  constexpr int kSaves = 5;
  const v1::Table trained = open();
  std::atomic<int> saves = 0;
  std::atomic<uint64_t> last_step = ~uint64_t{0};
  run_together(kRanks, [&](int rank) { step(trained, rank, 1); });
  run_together(kRanks + 2, [&](int thread) {
    if (thread == kRanks) {
      for (; saves < kSaves; ++saves) EXPECT_NO_THROW(save(saves));
    } else if (thread == kRanks + 1) {
      for (float seen = 0; saves < kSaves;) {
        const float now = read(trained)[0];
        EXPECT_GE(now, std::exchange(seen, now));
        v1::StatusReply status;
        host.store().add_status(status);
        EXPECT_EQ(status.tables(0).rows(), kItems);
      }
    } else {
      for (uint64_t sequence = 2; sequence <= last_step; ++sequence) {
        if (thread == 0 && saves == kSaves && sequence >= 20) last_step = sequence;
        step(trained, thread, sequence);
      }
    }
  });
  EXPECT_EQ(read(trained), all(static_cast<float>(last_step)));
  for (int number = 0; number < kSaves; ++number) {
    const v1::TableInfo saved = load(number, "copy");
    EXPECT_EQ(read(saved.table()), all(static_cast<float>(saved.steps().at("sgd"))));
  }
}

TEST_F(SharedHost, StepsThatFollowTheRanksSaveAreNotInIt) {
  const v1::Table trained = open();
  run_together(kRanks, [&](int rank) {
    step(trained, rank, 1);
    v1::CoordinatorRequest request = vote_of(rank, 2);
    request.mutable_vote()->mutable_step()->mutable_save()->set_folder(checkpoint(0).folder());
    const std::string save_id = coordinate(request).save_id();
    for (uint64_t sequence = 3; sequence < 12; ++sequence) step(trained, rank, sequence);
    (*request.mutable_finish_save() = checkpoint(0)).set_save_id(save_id);
    EXPECT_EQ(coordinate(request).tables_size(), 1);
  });
  EXPECT_EQ(read(trained), all(10));
  EXPECT_EQ(read(load(0, "copy").table()), all(1));
}

TEST_F(SharedHost, AReaderDuringLoadsSeesTheRowsOfOneCheckpoint) {
  const v1::Table loaded = open();
  for (const int number : {1, 2}) {
    router(loaded).write(rows_with(static_cast<float>(number)), never_interrupt);
    save(number);
  }
  std::atomic<bool> is_over = false;
  run_together(2, [&](int thread) {
    if (thread == 0) {
      for (int i = 0; i <= 20; ++i) EXPECT_NO_THROW(load(1 + i % 2, "job"));
      is_over = true;
    }
    while (!is_over) {
      const std::vector<float> values = read(loaded);
      ASSERT_TRUE(values == all(1) || values == all(2));
    }
  });
  EXPECT_EQ(read(loaded), all(1));
}

TEST_F(SharedHost, ATableThatIsDroppedUnderItsUsersIsLostToThemAndItsMemoryComesBack) {
  run_together(2, [&](int job) {
    for (int round = 0; round < 10; ++round) {
      const v1::Table doomed = open(std::to_string(job));
      std::latch in_use(2);
      run_together(3, [&](int thread) {
        if (thread == 2) return in_use.wait(), drop(doomed);
        const auto use = [&] {
          thread == 0 ? void(read(doomed)) : router(doomed).write(rows_with(1), never_interrupt);
        };
        EXPECT_NO_THROW(use());
        in_use.count_down();
        EXPECT_TRUE(eventually(
            [&] { return !!fails_with(ErrorCode::kTableLost, "it has been dropped", use); }));
      });
    }
  });
  EXPECT_EQ(budget.used().total(), 0);
}

}  // namespace
}  // namespace graphfeed::tables
