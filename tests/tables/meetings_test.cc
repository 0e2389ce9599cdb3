#include "graphfeed/tables/meetings.h"

#include <atomic>
#include <list>

#include "graphfeed/proto/convert.h"
#include "support/testing.h"
#include "support/threads.h"

namespace graphfeed::tables {
namespace {

class MeetingsTest : public testing::Test {
 protected:
  using Members = std::vector<std::string>;

  // A rank that attends on a thread of its own.
  struct Attendee {
    std::atomic<bool> is_seated = false;
    std::atomic<bool> is_gone = false;
    std::atomic<int> busy_waits = 0;
    std::future<bool> outcome;
  };

  ~MeetingsTest() override {
    for (Attendee& attendee : attendees) attendee.is_gone = true;
  }

  static v1::Vote vote_of(int rank, int world_size, uint64_t sequence = 1,
                          const std::string& run = "m") {
    v1::Vote vote;
    v1::StepRequest& step = *vote.mutable_step();
    step.set_sequence(sequence);
    step.set_timeout_ms(std::chrono::milliseconds(kTestTimeout).count());
    step.mutable_attendance()->set_job("job");
    step.mutable_attendance()->set_member(run + std::to_string(rank));
    step.mutable_attendance()->set_rank(rank);
    step.mutable_attendance()->set_world_size(world_size);
    return vote;
  }

  static v1::Vote updating(v1::Vote vote, const std::string& table, double lr = 1) {
    auto& update = *vote.mutable_step()->add_updates();
    update.mutable_table()->set_name(table);
    update.mutable_table()->set_id(table);
    update.mutable_table()->set_node_type("node");
    update.mutable_rule()->set_lr(lr);
    return vote;
  }

  static v1::Vote saving(v1::Vote vote, const std::string& folder) {
    vote.mutable_step()->mutable_save()->set_folder(folder);
    vote.mutable_step()->mutable_save()->set_rank_state(vote.step().attendance().member());
    return vote;
  }

  bool attend(const v1::Vote& vote) {
    return meetings.attend(vote, action, {[] { return false; }, [] { return false; }});
  }

  // Returns once the rank has its seat, which is when its caller is first asked after.
  Attendee& seat(const v1::Vote& vote, bool job_is_busy = false) {
    Attendee& own = attendees.emplace_back();
    own.outcome = std::async(std::launch::async, [this, &own, vote, job_is_busy] {
      const auto is_gone = [&] { return own.is_seated = true, own.is_gone.load(); };
      const auto is_busy = [&] { return ++own.busy_waits, job_is_busy; };
      return meetings.attend(vote, action, {is_gone, is_busy});
    });
    EXPECT_TRUE(eventually([&] { return own.is_seated.load(); }));
    return own;
  }

  void expect_both_fail(const v1::Vote& first, const v1::Vote& second, ErrorCode code,
                        const std::string& text) {
    Attendee& waiting = seat(first);
    EXPECT_TRUE(fails_with(code, text, [&] { attend(second); }));
    EXPECT_TRUE(fails_with(code, text, [&] { waiting.outcome.get(); }));
  }

  void expect_objection(const v1::Vote& first, const v1::Vote& second, const std::string& text) {
    expect_both_fail(first, second, ErrorCode::kInvalidArgument, text);
    EXPECT_TRUE(acted.empty());
  }

  void meet_in_pair(uint64_t sequence) {
    run_together(2, [&](int rank) { EXPECT_TRUE(attend(vote_of(rank, 2, sequence))); });
  }

  Meetings meetings;
  std::vector<Members> acted;  // Only the meetings order the accesses to it.
  Meetings::Action action = [this](const std::vector<v1::Vote>& votes) {
    Members& members = acted.emplace_back();
    for (const v1::Vote& vote : votes) members.push_back(vote.step().attendance().member());
  };
  std::list<Attendee> attendees;
};

TEST_F(MeetingsTest, EachActsOnceOnAllVotesInOrderOfRankBeforeAnyRankGoesOn) {
  run_together(4, [&](int rank) {
    for (uint64_t sequence = 1; sequence <= 100; ++sequence) {
      ASSERT_TRUE(attend(vote_of(rank, 4, sequence)));
      EXPECT_EQ(acted.size(), sequence);
    }
  });
  EXPECT_EQ(acted, std::vector<Members>(100, {"m0", "m1", "m2", "m3"}));
}

TEST_F(MeetingsTest, OtherJobsAndLoneTrainersDoNotJoinOneThatIsOpen) {
  Attendee& waiting = seat(vote_of(0, 2));
  EXPECT_TRUE(attend(vote_of(0, 1, 1, "lone")));
  run_together(2, [&](int rank) {
    v1::Vote vote = vote_of(rank, 2, 1, "other");
    vote.mutable_step()->mutable_attendance()->set_job("other");
    EXPECT_TRUE(attend(vote));
  });
  EXPECT_TRUE(attend(vote_of(1, 2)));
  EXPECT_TRUE(waiting.outcome.get());
  EXPECT_EQ(acted, (std::vector<Members>{{"lone0"}, {"other0", "other1"}, {"m0", "m1"}}));
}

TEST_F(MeetingsTest, AVoteThatHasSucceededSucceedsAgainWithoutActing) {
  meet_in_pair(1);
  v1::Vote again = vote_of(1, 2);
  EXPECT_TRUE(attend(again));
  again.mutable_step()->set_attempt(1);
  EXPECT_TRUE(attend(again));
  EXPECT_EQ(acted.size(), 1);
}

TEST_F(MeetingsTest, AVoteThatHasFailedFailsAgainUnlessItIsANewAttempt) {
  const Meetings::Action working =
      std::exchange(action, [](const auto&) { fail(ErrorCode::kTableLost, "no rows"); });
  expect_both_fail(vote_of(0, 2), vote_of(1, 2), ErrorCode::kTableLost, "no rows");
  action = working;
  EXPECT_TRUE(fails_with(ErrorCode::kTableLost, "no rows", [&] { attend(vote_of(0, 2)); }));
  run_together(2, [&](int rank) {
    v1::Vote vote = vote_of(rank, 2);
    vote.mutable_step()->set_attempt(1);
    EXPECT_TRUE(attend(vote));
  });
  EXPECT_EQ(acted.size(), 1);
}

TEST_F(MeetingsTest, AVoteThatIsSentAgainTakesTheSeatOfItsFirstCopy) {
  Attendee& first = seat(vote_of(0, 2));
  Attendee& second = seat(vote_of(0, 2));
  EXPECT_FALSE(first.outcome.get());
  EXPECT_TRUE(attend(vote_of(1, 2)));
  EXPECT_TRUE(second.outcome.get());
  EXPECT_EQ(acted.size(), 1);
}

TEST_F(MeetingsTest, AVoteOlderThanItsMembersLastIsRefused) {
  meet_in_pair(2);
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "rank 1 has made a later call",
                         [&] { attend(vote_of(1, 2, 1)); }));
}

TEST_F(MeetingsTest, RanksThatComeForDifferentThingsAreAllTold) {
  expect_objection(updating(vote_of(0, 2), "emb"), vote_of(1, 2),
                   "rank 1 is at a barrier, and rank 0 at a step of table \"emb\"");
  expect_objection(updating(vote_of(0, 2, 2), "emb"), updating(vote_of(1, 2, 2), "other"),
                   "rank 1 is at a step of table \"other\"");
  v1::Vote labelled = vote_of(1, 2, 3);
  labelled.mutable_step()->set_label("evaluation");
  expect_objection(vote_of(0, 2, 3), labelled, "rank 1 is at a barrier (evaluation)");
  expect_objection(updating(vote_of(0, 2, 4), "emb", 1), updating(vote_of(1, 2, 4), "emb", 2),
                   "rank 1 disagrees with rank 0 about table \"emb\": lr is 2 here");
}

TEST_F(MeetingsTest, SavesMustAgreeOnTheFolderButNotOnTheRanksStates) {
  expect_objection(saving(vote_of(0, 2), "/a"), saving(vote_of(1, 2), "/b"),
                   "rank 1 is at a save to \"/b\", and rank 0 at a save to \"/a\"");
  expect_objection(saving(vote_of(0, 2, 2), "/a"), vote_of(1, 2, 2), "rank 1 is at a barrier");
  run_together(2, [&](int rank) { EXPECT_TRUE(attend(saving(vote_of(rank, 2, 3), "/a"))); });
  EXPECT_EQ(acted.size(), 1);
}

TEST_F(MeetingsTest, ASaveWithoutAFolderIsNotABarrier) {
  expect_objection(saving(vote_of(0, 2), ""), vote_of(1, 2), "rank 1 is at a barrier");
}

TEST_F(MeetingsTest, OneRanksRefusalFailsAllWithItsCodeAndRank) {
  v1::Vote refused = vote_of(1, 2);
  *refused.mutable_refusal() = to_message(Error(ErrorCode::kResourceExhausted, "no room"));
  expect_both_fail(vote_of(0, 2), refused, ErrorCode::kResourceExhausted, "rank 1: no room");
  EXPECT_TRUE(acted.empty());
}

TEST_F(MeetingsTest, TwoMembersWithOneRankOrDifferentWorldSizesClash) {
  expect_objection(vote_of(0, 2), vote_of(0, 2, 1, "other"),
                   "rank 0 of 2 and rank 0 of 2 have both come");
  expect_objection(vote_of(0, 2, 2), vote_of(1, 3), "rank 0 of 2 and rank 1 of 3 have both come");
  meet_in_pair(3);
}

TEST_F(MeetingsTest, TheFirstTimeoutFailsAllAndNamesTheAbsent) {
  v1::Vote impatient = vote_of(2, 4);
  impatient.mutable_step()->set_timeout_ms(1);
  expect_both_fail(vote_of(0, 4), impatient, ErrorCode::kUnavailable,
                   "ranks 1, 3 did not come to a barrier within 0.001 s");
}

TEST_F(MeetingsTest, NoRankIsLateWhileItsJobIsBusy) {
  v1::Vote vote = vote_of(0, 2);
  vote.mutable_step()->set_timeout_ms(10 * kInterruptPeriod.count());
  Attendee& waiting = seat(vote, /*job_is_busy=*/true);
  ASSERT_TRUE(eventually([&] {
    return waiting.outcome.wait_for(kInterruptPeriod) == std::future_status::ready ||
           waiting.busy_waits > 12;
  }));
  ASSERT_GT(waiting.busy_waits, 12);
  EXPECT_TRUE(attend(vote_of(1, 2)));
  EXPECT_TRUE(waiting.outcome.get());
}

TEST_F(MeetingsTest, TheVoteOfACallerThatIsGoneDoesNotCount) {
  Attendee& gone = seat(vote_of(0, 2, 1, "old"));
  gone.is_gone = true;
  Attendee& waiting = seat(vote_of(1, 2));
  EXPECT_FALSE(gone.outcome.get());
  EXPECT_TRUE(attend(vote_of(0, 2)));
  EXPECT_TRUE(waiting.outcome.get());
  EXPECT_EQ(acted, (std::vector<Members>{{"m0", "m1"}}));
}

TEST_F(MeetingsTest, RanksDoNotWaitForOneThatTheyHaveMetAndThatHasLeft) {
  meet_in_pair(1);
  Attendee& waiting = seat(vote_of(0, 2, 2));
  meetings.leave(vote_of(1, 2).step().attendance());
  EXPECT_TRUE(fails_with(ErrorCode::kUnavailable, "rank 1 ended, or closed the graph, before",
                         [&] { waiting.outcome.get(); }));
  // A new run of the job knows nothing of that.
  run_together(2, [&](int rank) { EXPECT_TRUE(attend(vote_of(rank, 2, 1, "new"))); });
}

TEST_F(MeetingsTest, LeavingGivesUpTheVotesOfThatPresenceButNotOfALaterOne) {
  const v1::Vote vote = vote_of(0, 2);
  Attendee& left = seat(vote);
  EXPECT_FALSE(meetings.has_left(vote.step().attendance()));
  meetings.leave(vote.step().attendance());
  EXPECT_FALSE(left.outcome.get());
  EXPECT_TRUE(meetings.has_left(vote.step().attendance()));
  EXPECT_FALSE(attend(vote));

  v1::Vote later = vote;
  later.mutable_step()->mutable_attendance()->set_presence(1);
  Attendee& back = seat(later);
  meetings.leave(vote.step().attendance());
  EXPECT_FALSE(meetings.has_left(later.step().attendance()));
  EXPECT_TRUE(attend(vote_of(1, 2)));
  EXPECT_TRUE(back.outcome.get());
}

TEST_F(MeetingsTest, LeavingWaitsForAnActionThatNeedsTheRanksGradients) {
  const v1::Vote vote = vote_of(0, 1);
  std::future<void> leaving;
  action = [&](const auto&) {
    leaving = in_thread([&] { meetings.leave(vote.step().attendance()); });
    EXPECT_TRUE(eventually([&] { return meetings.has_left(vote.step().attendance()); }));
    EXPECT_EQ(leaving.wait_for(kInterruptPeriod), std::future_status::timeout);
  };
  EXPECT_TRUE(attend(vote));
  leaving.get();
  // It may only have been cut off, and then asks what became of its step.
  EXPECT_TRUE(attend(vote));
}

}  // namespace
}  // namespace graphfeed::tables
