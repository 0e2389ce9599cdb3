#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/proto/table_control.pb.h"

namespace graphfeed::tables {

// The barrier at which a job's ranks wait for each other, for an update, a save or a plain barrier.
// One round of it is a Meeting. A job has only one open at a time, so ranks that make different
// calls get an error instead of a deadlock. All ranks in a round get the same outcome. Thread-safe.
class Meetings {
 public:
  struct Caller {
    std::function<bool()> is_gone;
    // The timeout is paused while this is true. For example, a rank that is waiting for a save is
    // not late.
    std::function<bool()> job_is_busy;
  };
  // Gets the votes in order of rank.
  using Action = std::function<void(const std::vector<v1::Vote>&)>;

  // Blocks until every rank has voted. If all agree and none has a refusal, one of their threads
  // runs the action. A resent vote gets its earlier outcome. Returns false if the vote was
  // abandoned, because its caller is gone or its session (`presence`) has ended.
  [[nodiscard]] bool attend(const v1::Vote& vote, const Action& action, const Caller& caller);

  // Ends that session and all earlier ones. Blocks until no running action can need their
  // gradients.
  void leave(const v1::Attendance& attendance);
  bool has_left(const v1::Attendance& attendance);

 private:
  struct Seat {
    const v1::Vote* vote;  // Both belong to a thread that is waiting.
    const Caller* caller;
  };

  struct Meeting {
    enum class Stage { kOpen, kActing, kOver };

    Stage stage = Stage::kOpen;
    std::map<int64_t, Seat> seats;     // By rank, while it is open.
    std::vector<std::string> members;  // By rank, if all came.
    std::optional<Error> failure;
  };
  using MeetingPtr = std::shared_ptr<Meeting>;

  struct Member {
    bool has_left() const { return presence < ended_below; }

    uint64_t sequence = 0;
    uint64_t attempt = 0;
    MeetingPtr decided_in;  // The outcome of that sequence and attempt, once closed.
    MeetingPtr last_full_meeting;
    uint64_t presence = 0;
    uint64_t ended_below = 0;  // Sessions with a lower number have ended.
  };

  // Returns null if the rank's session has ended.
  MeetingPtr join(const Seat& seat);
  // Empties the seats, and returns their votes in order of rank.
  std::vector<const v1::Vote*> close(const MeetingPtr& meeting);
  void conclude(const MeetingPtr& meeting, std::optional<Error> failure);
  void act(const MeetingPtr& meeting, const Action& action, std::unique_lock<std::mutex>& lock);
  // Returns an error if a missing rank is known to have left, or if `is_late`.
  std::optional<Error> find_absence(const Meeting& meeting, const v1::StepRequest& step,
                                    bool is_late) const;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, MeetingPtr> open_;  // By job.
  std::map<std::string, Member> members_;
  std::deque<std::string> departed_;
};

}  // namespace graphfeed::tables
