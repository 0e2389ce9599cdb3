#include "graphfeed/trainer_client/version_pin.h"

#include <condition_variable>

#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed::client {

VersionPin::VersionPin(std::shared_ptr<ServerChannel> server, v1::DescribeRequest choice,
                       const InterruptCheck& check)
    : server_(std::move(server)) {
  choice.set_hold(true);
  description_ = hold(choice, check);
  lock_ = lock_shared(description_.pin_path());
  // A server of a release that has no versions holds none.
  if (description_.graph_version() > 0)
    thread_ = std::jthread([this](const std::stop_token& stop) { hold_through_restarts(stop); });
}

v1::DescribeReply VersionPin::hold(const v1::DescribeRequest& request,
                                   const InterruptCheck& check) {
  server_->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        call_ = std::make_unique<rpc::Call>(channel, rpc::kDescribe, request);
        call_->wait_for_head(waiting);
      },
      check);
  return parse<v1::DescribeReply>(call_->wait_for_head());
}

void VersionPin::hold_through_restarts(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kWatchPeriod{250};
  v1::DescribeRequest request;
  request.set_hold(true);
  request.set_partitioning_id(description_.partitioning_id());
  std::mutex mutex;
  std::condition_variable_any never_notified;
  for (std::unique_lock lock(mutex);
       !never_notified.wait_for(lock, stop, kWatchPeriod, [&] { return stop.stop_requested(); });) {
    if (!call_->ended()) continue;
    try {
      hold(request, [&] {
        if (stop.stop_requested()) refuse("the graph is closed");
      });
    } catch (const Error&) {
      return;  // The next use of the version reports the error.
    }
  }
}

}  // namespace graphfeed::client
