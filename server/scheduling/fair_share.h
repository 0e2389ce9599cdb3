#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <string>

namespace graphfeed {

// Says whose work a sampler does next. It reads no clock, and is not thread-safe.
//
// A batch cannot be put aside halfway, so a job with none under way must never have to wait for
// another job's. It may always start one, and there is a spare sampler for each job after the
// first. Only further batches compete for the number of samplers that was asked for.
class FairShare {
 public:
  using Clock = std::chrono::steady_clock;

  // With more jobs than this allows for, they take turns.
  static constexpr size_t kMostSpareSamplers = 8;

  struct Job {
    bool has_pulled_within(Clock::duration time, Clock::time_point now) const {
      return now - last_pull < time;
    }

    Clock::time_point last_pull;
    uint32_t running = 0;
    uint64_t last_turn = 0;
  };

  enum class Urgency { kAwaited, kRequested, kPrefetch };

  // A loader's next piece of work.
  struct Offer {
    const Job* job;
    Urgency urgency;
    uint64_t last_turn;  // The loader's.
  };

  explicit FairShare(uint32_t samplers) : samplers_(samplers) {}

  // The job counts for as long as a result is kept.
  std::shared_ptr<Job> join(const std::string& name, Clock::time_point now);
  size_t samplers_needed() const;

  // Null if none may start.
  const Offer* choose(std::span<const Offer> offers, Clock::time_point now) const;
  // The work runs until the result is dropped.
  [[nodiscard]] std::shared_ptr<void> start(const std::shared_ptr<Job>& job);
  uint64_t latest_turn() const { return turns_; }

 private:
  const uint32_t samplers_;
  std::map<std::string, std::weak_ptr<Job>> jobs_;
  uint64_t turns_ = 0;
};

}  // namespace graphfeed
