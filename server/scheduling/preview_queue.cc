#include "graphfeed/server/scheduling/preview_queue.h"

#include <algorithm>

#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

// Looking further ahead would need a larger cache than the gain is worth.
constexpr uint32_t kDeepest = 64;
constexpr uint64_t kLargestPreview = 1024 * kMiB;
constexpr uint32_t kPreviewsPerBatch = 2;

}  // namespace

// Each sampler may be making a preview, or using one.
RingGeometry PreviewQueue::geometry_for(uint64_t slot_stride, uint32_t samplers) {
  return {0, kDeepest + 2 * samplers, std::min(slot_stride, kLargestPreview)};
}

PreviewQueue::PreviewQueue(UniqueFd file, const RingGeometry& geometry, uint32_t samplers,
                           uint64_t steps, MemoryBudget::Claim& memory)
    : file_(std::move(file)),
      ring_(file_, geometry),
      least_depth_(samplers),
      steps_(steps),
      memory_(memory),
      slots_(geometry.slot_count) {}

PreviewQueue::~PreviewQueue() {
  for (uint32_t slot = 0; slot < slots_.size(); ++slot) shrink(slot);
}

uint64_t PreviewQueue::reserved_bytes() const {
  uint64_t bytes = 0;
  for (const Slot& slot : slots_) bytes += slot.reserved_bytes;
  return bytes;
}

PreviewQueue::Position PreviewQueue::after(Position position) const {
  return position.step + 1 == steps_ ? Position{position.epoch + 1, 0}
                                     : Position{position.epoch, position.step + 1};
}

bool PreviewQueue::is_sampling(Position next) const {
  return !ahead_.empty() && slots_[ahead_.front()].position == next &&
         slots_[ahead_.front()].state == State::kSampling;
}

std::optional<PreviewQueue::Build> PreviewQueue::start_before(Position next, uint32_t& tickets) {
  const size_t beyond =
      ahead_.size() - (!ahead_.empty() && slots_[ahead_.front()].position == next);
  const auto best = std::ranges::max_element(slots_, {}, [](const Slot& slot) {
    return std::pair(slot.state == State::kFree, slot.reserved_bytes);
  });
  if (next != expected_ || credits_ == 0 || beyond >= depth_ || best->state != State::kFree)
    return std::nullopt;
  --credits_;
  *best = {State::kSampling, best->reserved_bytes,
           after(ahead_.empty() ? next : slots_[ahead_.back()].position), ++tickets};
  Build work;
  work.set_is_preview(true);
  work.set_epoch(best->position.epoch);
  work.set_step(best->position.step);
  work.set_slot(ahead_.emplace_back(best - slots_.begin()));
  work.set_reserved_bytes(best->reserved_bytes);
  work.set_ticket(best->ticket);
  return work;
}

void PreviewQueue::assign(Build& batch, const LookAheadCache& cache, uint32_t tickets) {
  const Position position{batch.epoch(), batch.step()};
  if (std::exchange(expected_, after(position)) != position) abandon_all();
  credits_ = kPreviewsPerBatch;
  pace(cache);
  batch.set_ticket(ahead_.empty() ? tickets : slots_[ahead_.front()].ticket - 1);
  if (ahead_.empty() || slots_[ahead_.front()].position != position) return;

  Slot& slot = slots_[ahead_.front()];
  batch.set_ticket(slot.ticket);
  if (slot.state == State::kReady) {
    batch.set_preview_slot(ahead_.front());
    *batch.mutable_preview_cost() = slot.cost;
  }
  slot.state = slot.state == State::kReady      ? State::kInUse
               : slot.state == State::kSampling ? State::kAbandoned
                                                : State::kFree;
  ahead_.pop_front();
}

// Adjusts how far to look ahead. A row must stay in the cache from the batch that fetches it to the
// batch that needs it, and a greater depth keeps more rows. So the depth grows while they fit.
void PreviewQueue::pace(const LookAheadCache& cache) {
  const uint64_t now = cache.written();
  const uint64_t written = now - std::min(now, std::exchange(written_, now).value_or(now));
  written_per_batch_ += (static_cast<double>(written) - written_per_batch_) / 4;
  const bool has_room = written_per_batch_ * depth_ < static_cast<double>(cache.capacity()) &&
                        preview_bytes_ * depth_ < cache.capacity() / 2;
  depth_ = std::clamp(has_room ? depth_ + 1 : depth_ - 1, least_depth_, kDeepest + least_depth_);
}

void PreviewQueue::release(uint32_t slot) { slots_[slot].state = State::kFree; }

uint64_t PreviewQueue::grow(uint32_t slot, uint64_t needed_bytes) {
  uint64_t& reserved = slots_[slot].reserved_bytes;
  const uint64_t wanted = ring_.reservation_for(needed_bytes);
  const MemoryBudget& budget = memory_.budget();
  // Previews must leave half of the ring memory free for batches.
  if (slots_[slot].state != State::kSampling || wanted < needed_bytes ||
      wanted - reserved + budget.limits().rings / 2 > budget.room_for_rings())
    refuse("there is no room to look ahead");
  memory_.grow(wanted - reserved, "a preview");
  return reserved = wanted;
}

void PreviewQueue::finish(uint32_t index, const v1::SamplerReport* report) {
  Slot& slot = slots_[index];
  const bool has_failed = !report || report->has_failure();
  slot.state = slot.state == State::kAbandoned ? State::kFree
               : has_failed                    ? State::kFailed
                                               : State::kReady;
  if (has_failed) {
    // The sampler may not have got the pages that it was granted.
    shrink(index);
    credits_ = 0;
  } else {
    slot.cost = report->cost();
    preview_bytes_ = report->done();
  }
}

void PreviewQueue::abandon_all() {
  for (const uint32_t slot : std::exchange(ahead_, {})) {
    State& state = slots_[slot].state;
    state = state == State::kSampling ? State::kAbandoned : State::kFree;
  }
}

void PreviewQueue::drop() {
  abandon_all();
  credits_ = 0;
  for (uint32_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].state == State::kFree) shrink(slot);
  }
}

void PreviewQueue::shrink(uint32_t slot) {
  if (slots_[slot].reserved_bytes == 0) return;
  ring_.discard(slot);
  memory_.shrink(std::exchange(slots_[slot].reserved_bytes, 0));
}

}  // namespace graphfeed
