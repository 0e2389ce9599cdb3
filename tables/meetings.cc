#include "graphfeed/tables/meetings.h"

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/interrupt.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/step_terms.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {
namespace {

using Clock = std::chrono::steady_clock;

// A member that seemed to leave may only have lost its connection, and then resends its last call.
constexpr size_t kRememberedDepartures = 4096;

std::string purpose_of(const v1::StepRequest& step) {
  std::vector<std::string> labels;
  for (const auto& update : step.updates()) labels.push_back(label_of(update.table()));
  const std::string purpose = step.has_save()  ? "a save to " + quote(step.save().folder())
                              : labels.empty() ? "a barrier"
                                               : "a step of " + join(labels);
  return step.label().empty() ? purpose : std::format("{} ({})", purpose, printable(step.label()));
}

// Returns an error if any rank has a refusal, or differs from rank 0.
std::optional<Error> find_objection(const std::vector<const v1::Vote*>& votes) {
  const v1::StepRequest& first = votes.front()->step();
  const auto objection = [](const std::string& text) {
    return Error(ErrorCode::kInvalidArgument, text);
  };
  for (size_t rank = 0; rank < votes.size(); ++rank) {
    if (!votes[rank]->has_refusal()) continue;
    const Error refusal = from_message(votes[rank]->refusal());
    return votes.size() == 1 ? refusal : refusal.within(std::format("rank {}", rank));
  }
  for (size_t rank = 1; rank < votes.size(); ++rank) {
    const v1::StepRequest& step = votes[rank]->step();
    if (step.label() != first.label() || step.has_save() != first.has_save() ||
        step.save().folder() != first.save().folder() ||
        !std::ranges::equal(step.updates(), first.updates(),
                            [](const auto& one, const auto& other) {
                              return one.table().id() == other.table().id();
                            })) {
      return objection(std::format("rank {} is at {}, and rank 0 at {}", rank, purpose_of(step),
                                   purpose_of(first)));
    }
    for (int i = 0; i < step.updates_size(); ++i) {
      const std::string differences =
          describe_differences(rpc::terms_of(step.updates(i).rule()),
                               rpc::terms_of(first.updates(i).rule()), "on rank 0");
      if (differences.empty()) continue;
      return objection(std::format("rank {} disagrees with rank 0 about {}: {}", rank,
                                   label_of(step.updates(i).table()), differences));
    }
  }
  return std::nullopt;
}

std::string list_ranks(const std::vector<std::string>& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + join(ranks);
}

}  // namespace

bool Meetings::attend(const v1::Vote& vote, const Action& action, const Caller& caller) {
  const v1::StepRequest& step = vote.step();
  const v1::Attendance& own = step.attendance();
  rpc::check_attendance(step);
  const std::chrono::milliseconds timeout(step.timeout_ms());

  std::unique_lock lock(mutex_);
  const MeetingPtr meeting = join({&vote, &caller});
  if (!meeting) return false;
  for (auto deadline = Clock::now() + timeout; meeting->stage == Meeting::Stage::kOpen;) {
    // The gradients of a rank that is gone must not count, as when its job is started again.
    std::erase_if(meeting->seats, [](const auto& seat) { return seat.second.caller->is_gone(); });
    const auto seat = meeting->seats.find(own.rank());
    if (seat == meeting->seats.end() || seat->second.vote != &vote) {
      if (meeting->seats.empty())
        std::erase_if(open_, [&](const auto& entry) { return entry.second == meeting; });
      return false;
    }
    if (std::ssize(meeting->seats) == own.world_size()) {
      act(meeting, action, lock);
    } else if (auto absence = find_absence(*meeting, step, Clock::now() >= deadline)) {
      close(meeting);
      conclude(meeting, std::move(absence));
    } else {
      const auto start = Clock::now();
      changed_.wait_for(lock, kInterruptPeriod);
      if (caller.job_is_busy()) deadline += Clock::now() - start;
    }
  }
  changed_.wait(lock, [&] { return meeting->stage == Meeting::Stage::kOver; });
  if (meeting->failure) throw Error(*meeting->failure);
  return true;
}

Meetings::MeetingPtr Meetings::join(const Seat& seat) {
  const v1::StepRequest& step = seat.vote->step();
  const v1::Attendance& own = step.attendance();
  Member& member = members_[own.member()];
  member.presence = std::max(member.presence, own.presence());
  if (std::pair(step.sequence(), step.attempt()) < std::pair(member.sequence, member.attempt))
    refuse("rank {} has made a later call than {}", own.rank(), purpose_of(step));
  if (member.decided_in && step.sequence() == member.sequence &&
      (!member.decided_in->failure || step.attempt() == member.attempt)) {
    return member.decided_in;
  }
  // The session's gradients may have been discarded, and an update without them would lose the
  // table.
  if (own.presence() < member.ended_below) return nullptr;
  member.sequence = step.sequence();
  member.attempt = step.attempt();
  member.decided_in = nullptr;

  // Trainers with a world size of 1 share a job's tables without waiting for each other.
  MeetingPtr meeting = std::make_shared<Meeting>();
  if (own.world_size() > 1) meeting = open_.try_emplace(own.job(), meeting).first->second;
  std::erase_if(meeting->seats, [&](const auto& other) {
    return other.second.vote->step().attendance().member() == own.member() ||
           other.second.caller->is_gone();
  });
  for (const auto& [rank, other] : meeting->seats) {
    const int64_t size = other.vote->step().attendance().world_size();
    if (rank != own.rank() && size == own.world_size()) continue;
    const Error clash(ErrorCode::kInvalidArgument,
                      std::format("rank {} of {} and rank {} of {} have both come to {}; if they "
                                  "belong to different jobs, give connect() a job",
                                  rank, size, own.rank(), own.world_size(), purpose_of(step)));
    close(meeting);
    conclude(meeting, clash);
    return member.decided_in = meeting;
  }
  meeting->seats[own.rank()] = seat;
  return meeting;
}

std::vector<const v1::Vote*> Meetings::close(const MeetingPtr& meeting) {
  std::erase_if(open_, [&](const auto& entry) { return entry.second == meeting; });
  meeting->stage = Meeting::Stage::kActing;
  std::vector<const v1::Vote*> votes;
  votes.reserve(meeting->seats.size());
  for (const auto& [rank, seat] : std::exchange(meeting->seats, {})) {
    members_[seat.vote->step().attendance().member()].decided_in = meeting;
    votes.push_back(seat.vote);
  }
  return votes;
}

void Meetings::conclude(const MeetingPtr& meeting, std::optional<Error> failure) {
  meeting->failure = std::move(failure);
  meeting->stage = Meeting::Stage::kOver;
  changed_.notify_all();
}

void Meetings::act(const MeetingPtr& meeting, const Action& action,
                   std::unique_lock<std::mutex>& lock) {
  const std::vector<const v1::Vote*> votes = close(meeting);
  std::vector<v1::Vote> copies;
  for (const v1::Vote* vote : votes) {
    const std::string& member = copies.emplace_back(*vote).step().attendance().member();
    meeting->members.push_back(member);
    members_[member].last_full_meeting = meeting;
  }
  std::optional<Error> failure = find_objection(votes);
  lock.unlock();
  try {
    if (!failure) action(copies);
  } catch (const std::exception& exception) {
    failure = as_error(exception);
  }
  lock.lock();
  conclude(meeting, std::move(failure));
}

std::optional<Error> Meetings::find_absence(const Meeting& meeting, const v1::StepRequest& step,
                                            bool is_late) const {
  // Only members of this rank's last complete barrier are known to be in the same run of the job.
  const auto own = members_.find(step.attendance().member());
  const Meeting* last = own == members_.end() ? nullptr : own->second.last_full_meeting.get();
  std::vector<std::string> absent;
  std::vector<std::string> gone;
  for (int64_t rank = 0; rank < step.attendance().world_size(); ++rank) {
    if (meeting.seats.contains(rank)) continue;
    if (is_late) absent.push_back(std::to_string(rank));
    if (!last || rank >= std::ssize(last->members)) continue;
    const auto member = members_.find(last->members[rank]);
    if (member == members_.end() || member->second.has_left()) gone.push_back(std::to_string(rank));
  }
  if (gone.empty() && !is_late) return std::nullopt;
  return Error(ErrorCode::kUnavailable,
               gone.empty()
                   ? std::format("{} did not come to {} within {} s", list_ranks(absent),
                                 purpose_of(step), static_cast<double>(step.timeout_ms()) / 1000)
                   : std::format("{} ended, or closed the graph, before {}", list_ranks(gone),
                                 purpose_of(step)));
}

bool Meetings::has_left(const v1::Attendance& attendance) {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(attendance.member());
  return member != members_.end() && attendance.presence() < member->second.ended_below;
}

void Meetings::leave(const v1::Attendance& attendance) {
  const std::string& member = attendance.member();
  std::unique_lock lock(mutex_);
  for (const auto& [job, meeting] : open_) {
    std::erase_if(meeting->seats, [&](const auto& seat) {
      const v1::Attendance& seated = seat.second.vote->step().attendance();
      return seated.member() == member && seated.presence() <= attendance.presence();
    });
  }
  members_[member].ended_below = std::max(members_[member].ended_below, attendance.presence() + 1);
  const MeetingPtr latest = members_[member].decided_in;
  departed_.push_back(member);
  for (; departed_.size() > kRememberedDepartures; departed_.pop_front()) {
    const auto oldest = members_.find(departed_.front());
    if (oldest != members_.end() && oldest->second.has_left()) members_.erase(oldest);
  }
  changed_.notify_all();
  changed_.wait(lock, [&] { return !latest || latest->stage == Meeting::Stage::kOver; });
}

}  // namespace graphfeed::tables
