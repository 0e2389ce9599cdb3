#include "graphfeed/server/scheduling/sampler_supervisor.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "graphfeed/proto/convert.h"
#include "graphfeed/server/status/process_status.h"

namespace graphfeed {
namespace {

constexpr std::chrono::milliseconds kTickPeriod{100};
// A sampler that dies younger than this, without any report, has failed to start.
constexpr std::chrono::milliseconds kInfancy{200};
// This many failed starts in a row are retried at once. Later ones back off.
constexpr uint32_t kUnluckyStarts = 3;
constexpr std::chrono::milliseconds kLongestPause{2000};
// A spare sampler is kept this long, so that jobs that come and go do not each start one.
constexpr std::chrono::milliseconds kSpareIdleness{3000};
// How long a cancelled build may go on, as when it is stuck on a disk or never checks for
// cancellation.
constexpr std::chrono::milliseconds kCancelPatience{2000};

const char* state_of(const Sampler& sampler) {
  if (sampler.process.is_stopped()) return "stopped";
  if (!sampler.task || !sampler.task->slot) return "idle";
  return sampler.waits_for_server ? "waiting for a server" : "building";
}

}  // namespace

SamplerSupervisor::SamplerSupervisor(EventLoop& loop, Setup setup)
    : loop_(loop), setup_(std::move(setup)) {
  loop.repeat(kTickPeriod, [this] { tick(); });
}

void SamplerSupervisor::fill(size_t count) {
  wanted_ = count;
  start_missing();
}

void SamplerSupervisor::note_failed_start() {
  if (++failed_starts_ <= kUnluckyStarts) return;
  pause_ = std::min((failed_starts_ - kUnluckyStarts) * kTickPeriod, kLongestPause);
}

void SamplerSupervisor::start_missing() {
  try {
    while (samplers_.size() < wanted_ && pause_.count() == 0) {
      Sampler& sampler = samplers_.emplace_back(setup_.command);
      sampler.watch = loop_.watch(sampler.process.socket().descriptor(),
                                  [this, &sampler] { on_readable(sampler); });
    }
  } catch (const Error& error) {
    spdlog::warn("{}", error.what());
    note_failed_start();
    if (samplers_.empty() && failed_starts_ >= kRetryLimit) setup_.on_hopeless(error);
  }
}

void SamplerSupervisor::tick() {
  for (Sampler& sampler : samplers_) {
    const auto count = [](std::chrono::milliseconds& time, bool goes_on) {
      time = goes_on ? time + kTickPeriod : std::chrono::milliseconds(0);
    };
    count(sampler.age, true);
    count(sampler.silent, sampler.task.has_value());
    count(sampler.stopped, sampler.process.is_stopped());
    count(sampler.idle, !sampler.task);
    cancel_if_unwanted(sampler);
    enforce_deadline(sampler);
  }
  retire_spare();
  pause_ -= std::min(pause_, kTickPeriod);
  if (samplers_.size() < wanted_) start_missing();
  // A sampler that was kept for one job may by now be free for another.
  setup_.on_change();
}

// Waiting for a tick lets short builds finish, and so keep their slot's pages.
void SamplerSupervisor::cancel_if_unwanted(Sampler& sampler) {
  const auto& task = sampler.task;
  if (!task || !task->slot || task->loader->wants(*task->slot, task->is_preview)) return;
  v1::SamplerCommand command;
  command.set_cancel(true);
  if (sampler.unwanted.count() == 0) sampler.process.socket().send(serialize(command));
  sampler.unwanted += kTickPeriod;
}

void SamplerSupervisor::retire_spare() {
  const auto idlest = std::ranges::max_element(samplers_, {}, &Sampler::idle);
  if (samplers_.size() <= wanted_ || idlest->idle < kSpareIdleness) return;
  idlest->watch = nullptr;
  samplers_.erase(idlest);
}

// The slot is reclaimed only when the sampler's socket closes, since until then it may still write.
void SamplerSupervisor::enforce_deadline(Sampler& sampler) const {
  if (sampler.why_killed) return;
  if (const auto limit = std::min(kStoppedTimeout, setup_.timeout); sampler.stopped > limit) {
    sampler.why_killed =
        std::format("was stopped for {} s, and so was killed", Seconds(limit).count());
  } else if (sampler.unwanted > kCancelPatience && sampler.stopped.count() == 0) {
    sampler.why_killed = "went on with a batch that was no longer wanted, and so was killed";
  } else if (sampler.silent > setup_.timeout + allowance_) {
    sampler.why_killed =
        std::format("did not finish within the sampler timeout of {} s, and so was killed",
                    Seconds(setup_.timeout).count());
  }
  if (sampler.why_killed) sampler.process.kill();
}

void SamplerSupervisor::on_readable(Sampler& sampler) {
  if (!sampler.process.socket().wait_readable({})) return;
  const auto message = sampler.process.socket().receive();
  if (!message) return on_death(sampler);

  const auto report = parse<v1::SamplerReport>(message->bytes);
  if (!std::exchange(sampler.has_spoken, true)) failed_starts_ = 0;
  sampler.silent = {};
  sampler.waits_for_server = report.has_waiting();
  if (!report.has_waiting()) setup_.on_report(sampler, report);
}

void SamplerSupervisor::on_death(Sampler& sampler) {
  sampler.watch = nullptr;
  const std::string ending = sampler.process.stop({}).text();
  const Error cause(ErrorCode::kUnavailable,
                    std::format("the sampler with process ID {} {}", sampler.process.pid(),
                                sampler.why_killed.value_or(ending)));
  spdlog::warn("{}; replacing it", cause.what());
  ++deaths_;
  if (!sampler.has_spoken && sampler.age < kInfancy) note_failed_start();
  if (const auto& task = sampler.task; task && task->is_preview) {
    task->loader->previews()->finish(*task->slot, nullptr);
  } else if (task && task->loader) {
    const uint32_t failures = sampler.silent > setup_.timeout + allowance_ ? 2 : 1;
    task->slot ? task->loader->lose_work(*task->slot, cause, failures)
               : task->loader->lose_introduction(cause, task->loaders_failures + failures);
  }
  samplers_.remove_if([&](const Sampler& other) { return &other == &sampler; });
  start_missing();
  setup_.on_change();
}

void SamplerSupervisor::add_status(v1::StatusReply& status) const {
  status.set_sampler_restarts(deaths_);
  for (const Sampler& sampler : samplers_) {
    v1::StatusReply::Sampler& entry = *status.add_samplers();
    *entry.mutable_process() = process_status(sampler.process.pid());
    entry.set_state(state_of(sampler));
  }
}

}  // namespace graphfeed
