#include "graphfeed/deploy/restarts.h"

#include <format>

#include "graphfeed/proto/host_progress.h"

namespace graphfeed {

RestartingTrainers::RestartingTrainers(Setup setup) : setup_(std::move(setup)) {
  start(setup_.master_port);
}

void RestartingTrainers::start(uint32_t master_port) {
  own_.reset();
  trainers_.emplace(setup_.job, setup_.server_address, master_port, progress_.attempt(),
                    setup_.pump, setup_.reporter);
}

void RestartingTrainers::ask_to_stop(bool interrupted) {
  if (trainers_) trainers_->ask_to_stop(interrupted);
}

void RestartingTrainers::reach(v1::HostProgress::Stage stage) {
  progress_.set_stage(stage);
  setup_.peers.publish(progress_);
}

// Hosts stop following the progress of a host that announces success, so wait until all are done.
std::optional<v1::Verdict> RestartingTrainers::await_the_others() {
  if (progress_.stage() == v1::HostProgress::RUNNING) reach(v1::HostProgress::DONE);
  return setup_.peers.all_are_done(progress_.attempt()) ? own_ : std::nullopt;
}

std::optional<v1::Verdict> RestartingTrainers::watch() {
  if (!own_) own_ = trainers_->verdict();
  const uint32_t restarts = setup_.job.trainer_restarts();
  if (progress_.attempt() == restarts) {
    if (!own_ || !first_failure_) return own_;
    if (own_->status() == 0) return await_the_others();
    return make_verdict(first_failure_->status(),
                        std::format("{}; the trainers failed again after each of their {} "
                                    "restarts, the last time as {}",
                                    first_failure_->cause(), restarts, own_->cause()));
  }

  // Another host's failure takes precedence, as it may have made the trainers here fail.
  std::optional<v1::Verdict> failure = setup_.peers.failure_in(progress_.attempt());
  const bool is_from_here = !failure;
  if (!failure && own_ && own_->status() != 0) failure = own_;
  if (!failure) return own_ ? await_the_others() : std::nullopt;
  if (!first_failure_) first_failure_ = failure;
  if (is_from_here || !setup_.reporter.has_launcher()) {
    setup_.reporter.line("host", Stream::kErrors,
                         std::format("{}; restart {} of {} of all trainers", failure->cause(),
                                     progress_.attempt() + 1, restarts));
  }
  *progress_.mutable_failure() = *failure;
  reach(v1::HostProgress::STOPPING);
  trainers_->ask_to_stop();
  return std::nullopt;
}

std::optional<v1::Verdict> RestartingTrainers::advance() {
  HostPeers& peers = setup_.peers;
  switch (progress_.stage()) {
    case v1::HostProgress::STOPPING:
      if (!trainers_->have_stopped()) break;
      trainers_.reset();
      reach(v1::HostProgress::STOPPED);
      break;
    case v1::HostProgress::STOPPED:
      if (!peers.all_have_reached(progress_)) break;
      // Host 0 coordinates tables, and may still be making one for a trainer that has died.
      if (setup_.job.host_rank() > 0 && !is_further(peers.progress_of(0), progress_)) break;
      if (!dropping_) dropping_ = peers.drop_all_tables();
      if (!dropping_->poll()) break;
      dropping_ = nullptr;
      if (setup_.job.host_rank() == 0) progress_.set_master_port(setup_.choose_master_port());
      reach(v1::HostProgress::CLEARED);
      break;
    case v1::HostProgress::CLEARED:
      if (!peers.all_have_reached(progress_)) break;
      progress_.set_attempt(progress_.attempt() + 1);
      progress_.clear_failure();
      reach(v1::HostProgress::RUNNING);
      start(peers.progress_of(0).master_port());
      break;
    default:
      return watch();
  }
  return std::nullopt;
}

}  // namespace graphfeed
