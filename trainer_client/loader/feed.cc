#include "graphfeed/trainer_client/loader/feed.h"

#include "graphfeed/common/number_from.h"
#include "graphfeed/trainer_client/device/device_feed.h"
#include "graphfeed/trainer_client/loader/subscription.h"

namespace graphfeed::client {
namespace {

BatchBounds bounds_of(const v1::BatchBounds& message) {
  return {message.bytes(),
          {message.nodes().begin(), message.nodes().end()},
          {message.edges().begin(), message.edges().end()}};
}

DeviceFeed::Fetched pull_to_host(Subscription& source, const Pull& pull,
                                 const InterruptCheck& check) {
  v1::PullBatchReply reply;
  return {source.pull(pull, reply, check), reply};
}

void check_same_batches(LoaderTerms ours, LoaderTerms saved) {
  const auto take_version = [](LoaderTerms& terms) {
    const auto entry = terms.extract(kGraphVersionTerm);
    return entry ? number_from<uint64_t>(entry.mapped()).value_or(0) : 1;
  };
  const uint64_t own_version = take_version(ours);
  const uint64_t saved_version = take_version(saved);
  if (ours == saved) return;
  if (saved_version != own_version && ours["graph_id"] != saved["graph_id"]) {
    refuse(
        "the state is of version {0} of its graph, and this loader is of version {1}; to go on "
        "with the same batches, open or refresh the graph with version={0}, or to take just the "
        "state's "
        "epoch and step, turn strict off",
        saved_version, own_version);
  }
  refuse(
      "the state is of a loader with other batches: {}; to take just its epoch and step, turn "
      "strict off",
      describe_differences(ours, saved, "in the state"));
}

}  // namespace

Feed::Feed(std::shared_ptr<Connection> connection, std::shared_ptr<Subscription> subscription,
           std::shared_ptr<DeviceFeed> device, std::string label, bool in_step_with_others)
    : connection_(std::move(connection)),
      label_(std::move(label)),
      in_step_with_others_(in_step_with_others),
      schema_(subscription->schema()),
      steps_(subscription->reply().steps()),
      dropped_seeds_(subscription->reply().dropped_seeds()),
      shares_memory_(subscription->shares_memory()),
      bounds_(bounds_of(subscription->reply().bounds())),
      terms_(subscription->reply().terms().begin(), subscription->reply().terms().end()),
      warnings_(subscription->reply().warnings().begin(), subscription->reply().warnings().end()),
      subscription_(std::move(subscription)),
      device_(std::move(device)) {}

std::shared_ptr<Subscription> Feed::subscription() const {
  auto subscription = subscription_.get();
  if (!subscription) fail(ErrorCode::kUnknownLoader, "{} is closed", label_);
  return subscription;
}

BatchView Feed::pull(uint64_t epoch, uint64_t step, Pass* pass, const InterruptCheck& check) {
  // Read in the reverse order of close(), so that a GPU loader never returns a batch on the host.
  const auto device = device_.get();
  const auto source = subscription();
  const auto asked = std::chrono::steady_clock::now();
  const Pull wanted{epoch, step, pass == nullptr};
  const auto [batch, reply, cached_rows] =
      device ? device->pull(wanted, check) : pull_to_host(*source, wanted, check);
  const auto delivered = std::chrono::steady_clock::now();
  const double waited = Seconds(delivered - asked).count();

  const std::lock_guard lock(mutex_);
  stats_ += from_message(reply.cost());
  ++stats_.batches;
  stats_.wait_seconds += waited;
  stats_.thinned_batches += batch.header().thinned != 0;
  stats_.uploaded_bytes += device ? reply.size() : 0;
  stats_.device_cached_rows += cached_rows;
  stats_.advised_feature_memory = reply.advised_feature_memory();
  stats_.reconnections = source->reconnections();
  if (const auto previous = pass ? std::exchange(pass->last_delivery, delivered) : std::nullopt) {
    stats_.trainer_seconds += Seconds(asked - *previous).count();
    // A batch for a device is pulled early, so the trainer waits for only part of the starved time.
    const double starved = std::min(reply.starved_seconds(), waited);
    stats_.starved_seconds += starved;
    stats_.transport_seconds += waited - starved;
  }
  return batch;
}

LoaderStats Feed::stats() {
  const std::lock_guard lock(mutex_);
  return stats_;
}

LoaderState Feed::state() {
  const std::lock_guard lock(mutex_);
  if (has_named_start())
    return {.epoch = named_start_->epoch, .step = named_start_->step, .terms = terms_};
  const Pass at = latest_pass_.value_or(Pass());
  return {.epoch = at.epoch + at.ended, .step = at.ended ? 0 : at.step, .terms = terms_};
}

void Feed::load_state(const LoaderState& state, bool strict) {
  if (state.version != kLoaderStateVersion) {
    refuse("{}: the state has version {}, and this Graphfeed reads version {}", label_,
           state.version, kLoaderStateVersion);
  }
  if (strict) within(label_, [&] { check_same_batches(terms_, state.terms); });
  if (state.step > steps_)
    refuse("{}: the state is at step {}, and an epoch has {}", label_, state.step, steps_);
  const std::lock_guard lock(mutex_);
  named_start_ = std::make_shared<NamedStart>(state.epoch, state.step);
}

// Training loops call this for every epoch, including one that they resume, whose step must be
// kept.
void Feed::set_epoch(uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  const bool resumes = has_named_start() && named_start_->epoch == epoch;
  named_start_ = std::make_shared<NamedStart>(epoch, resumes ? named_start_->step : 0);
}

Pass Feed::begin_pass() {
  subscription();  // Refuses a closed loader.
  const std::lock_guard lock(mutex_);
  if (in_step_with_others_ && !has_named_start() && latest_pass_ && latest_pass_->step < steps_) {
    refuse(
        "{}: epoch {} was left at step {} of {}; with several ranks, call set_epoch before the "
        "next pass, so that all are in the same epoch",
        label_, latest_pass_->epoch, latest_pass_->step, steps_);
  }
  return {has_named_start() ? named_start_ : nullptr};
}

void Feed::start(Pass& pass) {
  if (pass.named && std::exchange(pass.named->is_taken, true)) pass.named = nullptr;
  pass.epoch = pass.named ? pass.named->epoch : latest_pass_ ? latest_pass_->epoch + 1 : 0;
  pass.step = pass.named ? pass.named->step : 0;
  pass.number = latest_pass_ ? latest_pass_->number + 1 : 1;
  latest_pass_ = pass;
}

void Feed::note_progress(const Pass& pass) {
  const std::lock_guard lock(mutex_);
  if (latest_pass_ && latest_pass_->number == pass.number) latest_pass_ = pass;
}

std::optional<BatchView> Feed::current(Pass& pass, const InterruptCheck& check) {
  const bool is_first = pass.number == 0;
  std::optional<Pass> earlier;
  if (is_first) {
    const std::lock_guard lock(mutex_);
    earlier = latest_pass_;
    start(pass);
  }
  if (pass.step >= steps_) {
    pass.ended = true;
    note_progress(pass);
    return std::nullopt;
  }
  try {
    return pull(pass.epoch, pass.step, &pass, check);
  } catch (...) {
    // A pass that has delivered nothing must not use up its epoch or a loaded state.
    if (const std::lock_guard lock(mutex_); is_first && latest_pass_->number == pass.number) {
      latest_pass_ = earlier;
      if (pass.named) pass.named->is_taken = false;
      pass.number = 0;
    }
    throw;
  }
}

void Feed::advance(Pass& pass) {
  ++pass.step;
  note_progress(pass);
}

BatchView Feed::batch(uint64_t epoch, uint64_t step, const InterruptCheck& check) {
  return pull(epoch, step, nullptr, check);
}

void Feed::close() {
  const auto subscription = subscription_.take();
  device_.take();
  if (subscription) subscription->close();
  connection_.take();
}

}  // namespace graphfeed::client
