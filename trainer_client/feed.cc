#include "graphfeed/trainer_client/feed.h"

#include "graphfeed/trainer_client/registration.h"

namespace graphfeed::client {

Feed::Feed(std::shared_ptr<Connection> connection, std::shared_ptr<Registration> registration,
           std::string label, bool in_step_with_others)
    : connection_(std::move(connection)),
      label_(std::move(label)),
      in_step_with_others_(in_step_with_others),
      schema_(registration->schema()),
      steps_(registration->reply().steps()),
      dropped_seeds_(registration->reply().dropped_seeds()),
      shares_memory_(registration->shares_memory()),
      registration_(std::move(registration)) {}

std::shared_ptr<Registration> Feed::registration() const {
  auto registration = registration_.get();
  if (!registration) fail(ErrorCode::kUnknownLoader, "{} is closed", label_);
  return registration;
}

BatchView Feed::pull(uint64_t epoch, uint64_t step, bool peek, const InterruptCheck& check) {
  const auto asked = std::chrono::steady_clock::now();
  BatchCost cost;
  BatchView batch = registration()->pull(epoch, step, peek, cost, check);
  const std::lock_guard lock(mutex_);
  stats_ += cost;
  ++stats_.batches;
  stats_.wait_seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - asked).count();
  return batch;
}

LoaderStats Feed::stats() {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void Feed::set_epoch(uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  named_epoch_ = epoch;
}

Pass Feed::begin_pass() {
  registration();
  const std::lock_guard lock(mutex_);
  if (in_step_with_others_ && !named_epoch_ && latest_pass_ && latest_pass_->step < steps_) {
    refuse(
        "{}: epoch {} was left at step {} of {}; with several ranks, call set_epoch before the "
        "next pass, so that all are in the same epoch",
        label_, latest_pass_->epoch, latest_pass_->step, steps_);
  }
  Pass pass = latest_pass_ ? Pass{latest_pass_->number + 1, latest_pass_->epoch + 1} : Pass{};
  if (named_epoch_) pass.epoch = *std::exchange(named_epoch_, std::nullopt);
  latest_pass_ = pass;
  return pass;
}

std::optional<BatchView> Feed::next(Pass& pass, const InterruptCheck& check) {
  if (pass.step >= steps_) return std::nullopt;
  BatchView batch = pull(pass.epoch, pass.step, false, check);
  move_to(pass, pass.step + 1);
  return batch;
}

void Feed::move_to(Pass& pass, uint64_t step) {
  pass.step = step;
  const std::lock_guard lock(mutex_);
  if (latest_pass_ && latest_pass_->number == pass.number) latest_pass_ = pass;
}

BatchView Feed::batch(uint64_t epoch, uint64_t step, const InterruptCheck& check) {
  return pull(epoch, step, true, check);
}

void Feed::close() {
  if (const auto registration = registration_.take()) registration->close();
}

}  // namespace graphfeed::client
