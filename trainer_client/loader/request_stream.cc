#include "graphfeed/trainer_client/loader/request_stream.h"

#include "graphfeed/trainer_client/loader/lane.h"

namespace graphfeed::client {

RequestStream::RequestStream(std::shared_ptr<SamplerFeed> sampler, uint64_t epoch)
    : sampler_(std::move(sampler)), epoch_(epoch), lanes_(std::make_shared<Lanes>()) {
  sampler_->lanes();
}

RequestStream::~RequestStream() = default;

void RequestStream::push(v1::BatchRequest request, const InterruptCheck& check) {
  check_request_size(request.ByteSizeLong());
  const bool of_links = !request.links().empty();
  std::shared_ptr<Lane>& lane = (*lanes_.get())[of_links];
  if (!lane) lane = sampler_->borrow(of_links, check);
  request.set_epoch(epoch_);
  request.set_step(next_step());
  lane->push(std::move(request));
  entries_.emplace_back(of_links);
}

std::optional<BatchView> RequestStream::front(const InterruptCheck& check) {
  front_is_at_fault_ = false;
  if (!entries_.front()) return std::nullopt;
  try {
    return sampler_->pull(*(*lanes_.get())[*entries_.front()], check);
  } catch (const Error& error) {
    front_is_at_fault_ =
        error.code() != ErrorCode::kUnavailable && error.code() != ErrorCode::kUnknownLoader;
    throw;
  }
}

void RequestStream::pop() {
  if (entries_.front()) (*lanes_.get())[*entries_.front()]->pop();
  entries_.pop_front();
  ++front_step_;
}

void RequestStream::pop_if_at_fault() {
  if (std::exchange(front_is_at_fault_, false)) pop();
}

void RequestStream::close() {
  closed_ = true;
  entries_.clear();
  lanes_.take();
}

}  // namespace graphfeed::client
