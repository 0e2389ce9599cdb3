#include "graphfeed/server/scheduling/loader_queue.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"

namespace graphfeed {

// The two extra slots are for the batch that is being delivered, and for a peek.
uint32_t LoaderQueue::slots_needed(uint32_t prefetch) { return prefetch + kMaxHeldSlots + 2; }

LoaderQueue::LoaderQueue(Setup setup, MemoryBudget& budget, DeliveryMeter& server_meter,
                         Defer defer)
    : setup_(std::move(setup)),
      memory_(budget, setup_.identity.job(), MemoryUse::kRings),
      server_meter_(server_meter),
      defer_(std::move(defer)),
      ring_(setup_.ring_file, from_message(setup_.introduction.ring())),
      slots_(ring_.geometry().slot_count) {
  if (setup_.preview_file)
    previews_.emplace(std::move(setup_.preview_file), setup_.preview_ring, setup_.samplers,
                      setup_.steps.value(), memory_);
  fill_queue();
}

// Lent slots keep their pages: the trainer may go on reading them, and frees them itself.
LoaderQueue::~LoaderQueue() {
  for (uint32_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].state != State::kLent) shrink(slot);
  }
}

void LoaderQueue::check_pull(const v1::PullBatchRequest& request) const {
  if (failure_) throw Error(*failure_);
  if (request.sequence() <= last_sequence_) {
    refuse("{}: pull {} comes after pull {}", setup_.label, request.sequence(), last_sequence_);
  }
  if (!setup_.steps) {
    within(setup_.label, [&] { check_requests(request); });
  } else if (request.number() != 0 || !request.requests().empty()) {
    refuse("{}: it has seeds of its own, and takes no requests", setup_.label);
  } else if (request.step() >= *setup_.steps) {
    refuse("{}: there is no step {}; an epoch has {}", setup_.label, request.step(), *setup_.steps);
  }
  if (std::cmp_greater(request.held_slots_size(), kMaxHeldSlots)) {
    refuse("{}: {} slots are held (valid: at most {})", setup_.label, request.held_slots_size(),
           kMaxHeldSlots);
  }
}

void LoaderQueue::check_requests(const v1::PullBatchRequest& pull) const {
  const Position wanted{pull.epoch(), pull.step(), pull.number()};
  const auto is_wanted = [&](const v1::BatchRequest& request) {
    return Position{request.epoch(), request.step(), request.number()} == wanted;
  };
  uint64_t last = last_request_;
  for (const v1::BatchRequest& request : pull.requests()) {
    if (request.number() <= std::exchange(last, request.number()) ||
        last - pull.number() > setup_.prefetch)
      refuse("request {} is out of order, or too far from request {}", last, pull.number());
  }
  if (pull.peek() || (std::ranges::none_of(pull.requests(), is_wanted) &&
                      std::ranges::none_of(waiting_, is_wanted) &&
                      std::ranges::none_of(
                          ahead_, [&](uint32_t slot) { return slots_[slot].position == wanted; })))
    refuse("request {} has not been sent, or has been delivered", pull.number());
}

void LoaderQueue::pull(const v1::PullBatchRequest& request,
                       std::shared_ptr<rpc::Responder> responder) {
  check_pull(request);
  last_sequence_ = request.sequence();
  setup_.job->last_pull = FairShare::Clock::now();
  if (std::exchange(resting_, false)) failures_ = 0;
  end_pull({ErrorCode::kInvalidArgument, setup_.label + ": a newer pull took this one's place"});
  for (uint32_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].state == State::kLent && std::ranges::count(request.held_slots(), slot) == 0) {
      slots_[slot].state = State::kFree;
    }
  }

  for (const v1::BatchRequest& sent : request.requests())
    last_request_ = waiting_.emplace_back(sent).number();
  while (!waiting_.empty() && waiting_.front().number() < request.number()) waiting_.pop_front();

  pull_ = {{request.epoch(), request.step(), request.number()},
           request.stream(),
           request.peek(),
           std::move(responder)};
  if (!pull_->peek) {
    for (; !ahead_.empty() && slots_[ahead_.front()].position != pull_->position;
         ahead_.pop_front()) {
      abandon(ahead_.front());
    }
    if (ahead_.empty()) after_ahead_ = pull_->position;
    last_position_ = pull_->position;
  }
  advance();
  if (pull_) pull_->waited = true;
}

void LoaderQueue::end_pull(const Error& error) {
  if (pull_) std::exchange(pull_, std::nullopt)->responder->fail(error);
  if (peeked_) abandon(*std::exchange(peeked_, std::nullopt));
}

void LoaderQueue::fail(const Error& error) {
  if (!failure_) failure_ = error.within(setup_.label);
  end_pull(*failure_);
  for (const uint32_t slot : std::exchange(ahead_, {})) abandon(slot);
}

void LoaderQueue::rest(const Error& error) {
  resting_ = true;
  end_pull(error.within(setup_.label));
}

void LoaderQueue::advance() {
  if (failure_) return;
  if (pull_ && pull_->peek && !peeked_) peeked_ = queue(pull_->position);
  fill_queue();
  const std::optional<uint32_t> slot = awaited();
  if (!slot || slots_[*slot].state != State::kBuilt) return;
  pull_->peek ? peeked_.reset() : ahead_.pop_front();
  deliver(*slot, *std::exchange(pull_, std::nullopt));
  fill_queue();
}

void LoaderQueue::fill_queue() {
  for (; !waiting_.empty() && ahead_.size() < setup_.prefetch; waiting_.pop_front()) {
    v1::BatchRequest& request = waiting_.front();
    const std::optional<uint32_t> slot = queue({request.epoch(), request.step(), request.number()});
    if (!slot) return;
    slots_[ahead_.emplace_back(*slot)].request = std::move(request);
  }
  while (setup_.steps > 0U && ahead_.size() < setup_.prefetch) {
    const std::optional<uint32_t> slot = queue(after_ahead_);
    if (!slot) return;
    ahead_.push_back(*slot);
    if (++after_ahead_.step == setup_.steps) after_ahead_ = {after_ahead_.epoch + 1, 0};
  }
}

// Takes the free slot with the most pages, so that spare slots never get any.
std::optional<uint32_t> LoaderQueue::queue(Position position) {
  const auto best = std::ranges::max_element(slots_, {}, [](const Slot& slot) {
    return std::pair(slot.state == State::kFree, slot.reserved_bytes);
  });
  if (best->state != State::kFree) return std::nullopt;
  *best = {State::kQueued, position, best->reserved_bytes, best->generation};
  return best - slots_.begin();
}

std::optional<uint32_t> LoaderQueue::awaited() const {
  if (!pull_) return std::nullopt;
  return pull_->peek || ahead_.empty() ? peeked_ : std::optional(ahead_.front());
}

bool LoaderQueue::is_starving() const { return awaited() && slots_[*awaited()].starved; }

std::optional<uint32_t> LoaderQueue::next_queued() const {
  const auto is_queued = [&](uint32_t slot) {
    const bool on_demand = slots_[slot].starved || slots_[slot].parked;
    return slots_[slot].state == State::kQueued && (!on_demand || awaited() == slot);
  };
  if (peeked_ && is_queued(*peeked_)) return peeked_;
  const auto found = std::ranges::find_if(ahead_, is_queued);
  return found == ahead_.end() ? std::nullopt : std::optional(*found);
}

void LoaderQueue::abandon(uint32_t slot) {
  State& state = slots_[slot].state;
  state = state == State::kBuilding ? State::kAbandoned : State::kFree;
}

bool LoaderQueue::is_in_turn(uint32_t slot) const {
  return previews_ && slot != peeked_ && !slots_[slot].was_started;
}

bool LoaderQueue::has_work() const {
  const std::optional<uint32_t> slot = next_queued();
  if (resting_ || !slot) return false;
  const Position& position = slots_[*slot].position;
  return !is_in_turn(*slot) || !previews_->is_sampling({position.epoch, position.step});
}

FairShare::Offer LoaderQueue::offer() const {
  using enum FairShare::Urgency;
  const bool is_awaited = awaited() && awaited() == next_queued();
  return {setup_.job.get(),
          is_awaited     ? kAwaited
          : setup_.steps ? kPrefetch
                         : kRequested,
          last_turn_};
}

bool LoaderQueue::wants(uint32_t slot, bool is_preview) const {
  return !failure_ && (is_preview || slots_[slot].state == State::kBuilding);
}

void LoaderQueue::release_preview(Slot& slot) {
  if (slot.preview) previews_->release(*std::exchange(slot.preview, std::nullopt));
}

v1::SamplerCommand::Build LoaderQueue::start_work(const LookAheadCache* cache, uint32_t& tickets) {
  const uint32_t index = next_queued().value();
  Slot& slot = slots_[index];
  const bool looks_ahead = cache && is_in_turn(index);
  if (looks_ahead) {
    if (auto preview =
            previews_->start_before({slot.position.epoch, slot.position.step}, tickets)) {
      preview->set_handle(setup_.introduction.handle());
      return *preview;
    }
  }
  slot.was_started = true;
  slot.state = State::kBuilding;
  v1::SamplerCommand::Build work;
  work.set_handle(setup_.introduction.handle());
  work.set_epoch(slot.position.epoch);
  work.set_step(slot.position.step);
  work.set_slot(index);
  work.set_reserved_bytes(slot.reserved_bytes);
  if (slot.request) *work.mutable_request() = *slot.request;
  looks_ahead ? previews_->assign(work, *cache, tickets) : work.set_ticket(tickets);
  if (work.has_preview_slot()) slot.preview = work.preview_slot();
  return work;
}

uint64_t LoaderQueue::grow(uint32_t slot, uint64_t needed_bytes) {
  if (slots_[slot].state != State::kBuilding) refuse("the batch is no longer wanted");
  uint64_t& reserved = slots_[slot].reserved_bytes;
  uint64_t wanted = std::max(ring_.reservation_for(needed_bytes), needed_bytes);
  if (memory_.try_grow(wanted - reserved)) return reserved = wanted;
  wanted = round_up(needed_bytes, kReservationUnit);
  memory_.grow(wanted - reserved, std::format("a batch of {} or more", format_bytes(needed_bytes)));
  return reserved = wanted;
}

void LoaderQueue::finish_work(uint32_t index, const v1::SamplerReport& report) {
  Slot& slot = slots_[index];
  release_preview(slot);
  slot.state = slot.state == State::kAbandoned ? State::kFree : State::kBuilt;
  slot.size = report.done();
  slot.cost = report.cost();
  slot.error = report.has_failure() ? std::optional(from_message(report.failure())) : std::nullopt;
  // The sampler may have failed to get the pages that it was granted.
  if (slot.error) shrink(index);
  if (slot.state == State::kBuilt && report.lacked_memory() && !std::exchange(slot.starved, true)) {
    slot.state = State::kQueued;
  }
  const bool lacked_server = slot.error && slot.error->code() == ErrorCode::kUnavailable;
  if (slot.state == State::kBuilt && lacked_server && awaited() != index) {
    slot.state = State::kQueued;
    slot.parked = true;
  }
  advance();
}

void LoaderQueue::lose_introduction(const Error& cause, uint32_t failures) {
  failures_ = std::max(failures_, failures);
  if (failures_ >= kRetryLimit) rest(cause.within("no sampler could take it on"));
}

void LoaderQueue::lose_work(uint32_t index, const Error& cause, uint32_t failures) {
  Slot& slot = slots_[index];
  release_preview(slot);
  // The sampler may not have got the pages that it was granted.
  shrink(index);
  slot.state = slot.state == State::kAbandoned ? State::kFree : State::kQueued;
  slot.failures += failures;
  if (slot.state == State::kQueued && slot.failures >= kRetryLimit) {
    slot.state = State::kBuilt;
    slot.error = cause.within("every sampler that was given this batch was lost");
  }
  advance();
}

v1::StatusReply::Loader LoaderQueue::status() const {
  v1::StatusReply::Loader status = setup_.identity;
  status.set_epoch(last_position_.epoch);
  status.set_step(last_position_.step);
  status.set_steps(setup_.steps.value_or(0));
  status.set_prefetch(setup_.prefetch);
  status.set_queue_depth(std::ranges::count(slots_, State::kBuilt, &Slot::state));
  uint64_t bytes = ring_.geometry().seed_bytes;
  for (const Slot& slot : slots_) bytes += slot.reserved_bytes;
  status.set_ring_bytes(bytes + (previews_ ? previews_->reserved_bytes() : 0));
  status.set_batches_per_second(meter_.batches_per_second());
  *status.mutable_counters() = meter_.counters();
  return status;
}

void LoaderQueue::shrink(uint32_t slot) {
  if (slots_[slot].reserved_bytes == 0) return;
  ring_.discard(slot);
  ++slots_[slot].generation;
  memory_.shrink(std::exchange(slots_[slot].reserved_bytes, 0));
}

void LoaderQueue::shrink_free_slots() {
  if (previews_) previews_->drop();
  for (uint32_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].state == State::kFree) shrink(slot);
  }
}

void LoaderQueue::drop_prefetched() {
  has_given_way_ = true;
  for (const uint32_t slot : ahead_) {
    if (slots_[slot].state == State::kBuilt) slots_[slot].state = State::kQueued;
    if (slots_[slot].state == State::kQueued) shrink(slot);
  }
}

void LoaderQueue::deliver(uint32_t index, const Pull& pull) {
  Slot& slot = slots_[index];
  slot.request.reset();
  if (slot.error) {
    slot.state = State::kFree;
    return pull.responder->fail(slot.error->within(std::format(
        "{}, epoch {}, step {}", setup_.label, pull.position.epoch, pull.position.step)));
  }
  v1::PullBatchReply reply;
  reply.set_slot(index);
  reply.set_slot_generation(slot.generation);
  reply.set_size(slot.size);
  *reply.mutable_cost() = slot.cost;
  reply.set_advised_feature_memory(setup_.advise_feature_memory());
  if (pull.waited)
    reply.set_starved_seconds(Seconds(std::chrono::steady_clock::now() - pull.arrival).count());
  meter_.count(reply);
  server_meter_.count(reply);
  slot.state = pull.stream ? State::kStreaming : State::kLent;
  if (!pull.stream) return pull.responder->reply(serialize(reply));

  // `self` moves into the deferred call, so that the queue is never destroyed on a gRPC thread.
  const auto on_sent = [self = shared_from_this(), defer = defer_, index](void*) mutable {
    defer([self = std::move(self), index] {
      self->slots_[index].state = State::kFree;
      self->advance();
    });
  };
  pull.responder->reply(serialize(reply), rpc::payload_of({ring_.slot(index).first(slot.size)},
                                                          std::shared_ptr<void>(nullptr, on_sent)));
}

}  // namespace graphfeed
