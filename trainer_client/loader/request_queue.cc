#include "graphfeed/trainer_client/loader/request_queue.h"

#include "graphfeed/proto/options.h"

namespace graphfeed::client {

void RequestQueue::push(v1::BatchRequest request) {
  requests_.emplace_back(std::move(request)).set_number(++last_number_);
}

void RequestQueue::pop() {
  requests_.pop_front();
  is_in_doubt_ &= !std::exchange(has_delivered_, false);
}

std::shared_ptr<const LoaderSchema> RequestQueue::schema_for(const v1::BatchRequest& request) {
  if (request.links().empty()) return nullptr;
  const auto& [graph, usual] = *subscription_.schema();
  BatchSchema own = usual;
  apply_link_request(graph, request, own);
  if (!link_schema_ || link_schema_->batch != own)
    link_schema_ = std::make_shared<LoaderSchema>(graph, std::move(own));
  return link_schema_;
}

BatchView RequestQueue::front(const InterruptCheck& check) {
  // After a failed pull, the server may or may not have each request. Renumbering them makes the
  // next pull send them all again.
  has_delivered_ = false;
  if (std::exchange(is_in_doubt_, true)) {
    for (v1::BatchRequest& request : requests_) request.set_number(++last_number_);
  }
  const v1::BatchRequest& wanted = requests_.front();
  v1::PullBatchReply reply;
  BatchView batch = subscription_.pull({wanted.epoch(), wanted.step(), false, &requests_}, reply,
                                       check, schema_for(wanted));
  has_delivered_ = true;
  return batch;
}

}  // namespace graphfeed::client
