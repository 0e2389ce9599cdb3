#include "graphfeed/trainer_client/loader/request_stream.h"

#include "graphfeed/trainer_client/loader/request_queue.h"

namespace graphfeed::client {

RequestStream::RequestStream(std::shared_ptr<SamplerFeed> sampler, uint64_t epoch,
                             uint64_t first_step)
    : sampler_(std::move(sampler)),
      epoch_(epoch),
      front_step_(first_step),
      queues_(std::make_shared<Queues>()) {
  sampler_->queues();  // Refuses a closed sampler.
}

RequestStream::~RequestStream() = default;

void RequestStream::push(v1::BatchRequest request) {
  check_request_size(request.ByteSizeLong());
  request.set_epoch(epoch_);
  request.set_step(next_step());
  const bool of_links = !request.links().empty();
  entries_.push_back({of_links, std::make_shared<v1::BatchRequest>(std::move(request))});
}

// Passes unsent requests to their queues, and returns the front request's queue. Only that queue is
// opened here, so that a failure to open one is reported for the right request.
RequestQueue& RequestStream::fill_queues(const InterruptCheck& check) {
  Queues& queues = *queues_.get();
  const bool front_is_of_links = entries_.front().of_links.value();
  if (!queues[front_is_of_links])
    queues[front_is_of_links] = sampler_->borrow(front_is_of_links, sampler_->prefetch(), check);
  for (auto& [of_links, unsent] : entries_) {
    if (unsent && queues[of_links.value()])
      queues[*of_links]->push(std::move(*std::exchange(unsent, nullptr)));
  }
  return *queues[front_is_of_links];
}

std::optional<BatchView> RequestStream::front(const InterruptCheck& check) {
  front_is_at_fault_ = false;
  if (!entries_.front().of_links) return std::nullopt;
  try {
    return sampler_->pull(fill_queues(check), check);
  } catch (const Error& error) {
    front_is_at_fault_ =
        error.code() != ErrorCode::kUnavailable && error.code() != ErrorCode::kUnknownLoader;
    throw;
  }
}

void RequestStream::pop() {
  if (const auto& [of_links, unsent] = entries_.front(); of_links && !unsent)
    (*queues_.get())[*of_links]->pop();
  entries_.pop_front();
  ++front_step_;
}

void RequestStream::pop_if_at_fault() {
  if (std::exchange(front_is_at_fault_, false)) pop();
}

void RequestStream::close() {
  closed_ = true;
  entries_.clear();
  queues_.take();
}

}  // namespace graphfeed::client
