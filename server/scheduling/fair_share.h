#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <string>

namespace graphfeed {

// Chooses the loader whose work a sampler does next, fairly among jobs. It reads no clock, and is
// not thread-safe.
//
// A build cannot be preempted, so a job with no build running must never wait for another job's. It
// may always start one, and there is a spare sampler for each job after the first. Only a job's
// further builds compete for the configured number of samplers.
class FairShare {
 public:
  using Clock = std::chrono::steady_clock;

  // If there are more jobs than spare samplers, the jobs take turns.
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
    uint64_t last_turn;  // When this loader last got a sampler.
  };

  explicit FairShare(uint32_t samplers) : samplers_(samplers) {}

  // Returns the job with this name. It is counted for as long as any result is kept.
  std::shared_ptr<Job> join(const std::string& name, Clock::time_point now);
  size_t samplers_needed() const;

  // Returns null if no offer may start.
  const Offer* choose(std::span<const Offer> offers, Clock::time_point now) const;
  // Counts one piece of the job's work as running, until the result is dropped.
  [[nodiscard]] std::shared_ptr<void> start(const std::shared_ptr<Job>& job);
  uint64_t latest_turn() const { return turns_; }

 private:
  const uint32_t samplers_;
  std::map<std::string, std::weak_ptr<Job>> jobs_;
  uint64_t turns_ = 0;
};

}  // namespace graphfeed
