#include "graphfeed/server/scheduling/fair_share.h"

#include <algorithm>
#include <tuple>

namespace graphfeed {
namespace {

// A job that pulled this recently has a sampler reserved between batches, so that it finds a core
// free.
constexpr std::chrono::seconds kPlaceKept{1};

}  // namespace

std::shared_ptr<FairShare::Job> FairShare::join(const std::string& name, Clock::time_point now) {
  std::shared_ptr<Job> job = jobs_[name].lock();
  if (job) return job;
  job = std::shared_ptr<Job>(new Job{now}, [this, name](const Job* left) {
    jobs_.erase(name);
    delete left;
  });
  jobs_[name] = job;
  return job;
}

size_t FairShare::samplers_needed() const {
  return samplers_ + std::clamp<size_t>(jobs_.size(), 1, kMostSpareSamplers + 1) - 1;
}

const FairShare::Offer* FairShare::choose(std::span<const Offer> offers,
                                          Clock::time_point now) const {
  if (offers.empty()) return nullptr;
  const Offer& best = *std::ranges::min_element(offers, {}, [](const Offer& offer) {
    return std::tuple(offer.job->running, offer.urgency, offer.job->last_turn, offer.last_turn);
  });
  if (best.job->running == 0) return &best;
  uint32_t places = 0;
  for (const auto& [name, listed] : jobs_) {
    const std::shared_ptr<const Job> job = listed.lock();
    places += std::max(job->running, job->has_pulled_within(kPlaceKept, now) ? 1U : 0U);
  }
  return places < samplers_ ? &best : nullptr;
}

std::shared_ptr<void> FairShare::start(const std::shared_ptr<Job>& job) {
  ++job->running;
  job->last_turn = ++turns_;
  return {job.get(), [job](void*) { --job->running; }};
}

}  // namespace graphfeed
