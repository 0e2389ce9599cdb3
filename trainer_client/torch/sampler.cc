#include "graphfeed/trainer_client/torch/sampler.h"

#include "graphfeed/trainer_client/loader/loader_request.h"
#include "graphfeed/trainer_client/torch/tensors.h"

namespace graphfeed {

bool Stream::has_ended() {
  while (source_ && requests_->has_room()) {
    try {
      const std::optional<Request> request = source_();
      if (request) requests_->push(client::make_batch_request(*request));
      if (!request) source_ = nullptr;
    } catch (const std::exception&) {
      errors_.push_back(std::current_exception());
      requests_->push_gap();
    }
  }
  if (requests_->is_empty()) requests_->close();
  return requests_->is_empty();
}

std::optional<Batch> Stream::next() {
  if (has_ended()) return std::nullopt;
  std::optional<Batch> batch;
  try {
    if (const auto view = requests_->front()) batch.emplace(*view);
  } catch (const Error&) {
    requests_->pop_if_at_fault();
    throw;
  }
  requests_->pop();
  if (batch) return batch;
  const std::exception_ptr error = errors_.front();
  errors_.pop_front();
  std::rethrow_exception(error);
}

Batch Sampler::sample(const Request& request, uint64_t epoch, uint64_t step) const {
  v1::BatchRequest message = client::make_batch_request(request);
  message.set_epoch(epoch);
  message.set_step(step);
  return Batch(feed_->sample(std::move(message)));
}

Batch Sampler::sample(const at::Tensor& ids, uint64_t epoch, uint64_t step) const {
  return sample(Request{.seeds = {{to_ids(ids)}}}, epoch, step);
}

Batch Sampler::sample_links(const at::Tensor& edge_ids, uint64_t epoch, uint64_t step) const {
  return sample(Request{.links = {{to_ids(edge_ids)}}}, epoch, step);
}

Stream Sampler::stream(std::vector<Request> requests, uint64_t epoch, uint64_t step) const {
  return stream(
      [requests = std::move(requests), next = size_t{0}]() mutable -> std::optional<Request> {
        if (next == requests.size()) return std::nullopt;
        return std::move(requests[next++]);
      },
      epoch, step);
}

}  // namespace graphfeed
