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

// Where a job's ranks meet for a step or a barrier. A job has one meeting at a time, so ranks that
// come for different things are told so, and never wait for each other in two places. All that
// attend a meeting get the same outcome. Thread-safe.
class Meetings {
 public:
  struct Caller {
    std::function<bool()> is_gone;
    // While the job's tables are being saved, say, the rank that asked for it is not late.
    std::function<bool()> job_is_busy;
  };
  // Gets the votes in order of rank.
  using Action = std::function<void(const std::vector<v1::Vote>&)>;

  // Waits for every rank. If all agree and none was refused, one of their threads runs the action.
  // A vote that comes again gets its earlier outcome. Returns false if it was given up instead,
  // as its caller or its presence has ended.
  [[nodiscard]] bool attend(const v1::Vote& vote, const Action& action, const Caller& caller);

  // That presence has ended, and so have earlier ones. Returns once no action can need them.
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
    MeetingPtr decided_in;  // For that sequence and attempt, once it is no longer open.
    MeetingPtr last_full_meeting;
    uint64_t presence = 0;
    uint64_t ended_below = 0;  // Of its presences.
  };

  // Null if the presence has ended.
  MeetingPtr join(const Seat& seat);
  // Empties the seats, and returns their votes in order of rank.
  std::vector<const v1::Vote*> close(const MeetingPtr& meeting);
  void conclude(const MeetingPtr& meeting, std::optional<Error> failure);
  void act(const MeetingPtr& meeting, const Action& action, std::unique_lock<std::mutex>& lock);
  // Why a rank that is not there will not come, if that is known or it `is_late`.
  std::optional<Error> find_absence(const Meeting& meeting, const v1::StepRequest& step,
                                    bool is_late) const;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, MeetingPtr> open_;  // By job.
  std::map<std::string, Member> members_;
  std::deque<std::string> departed_;
};

}  // namespace graphfeed::tables
