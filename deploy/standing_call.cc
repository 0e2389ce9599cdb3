#include "graphfeed/deploy/standing_call.h"

#include <utility>

#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed {

StandingCall::StandingCall(rpc::Channel channel, const char* method, std::string request,
                           std::chrono::milliseconds recovery_timeout)
    : channel_(std::move(channel)),
      method_(method),
      request_(std::move(request)),
      recovery_timeout_(recovery_timeout),
      call_(std::make_unique<rpc::Call>(channel_, method_, request_)) {}

std::optional<std::string> StandingCall::poll() {
  try {
    if (call_) return call_->answered() ? std::optional(call_->wait_for_head()) : std::nullopt;
    if (!probe_ && rpc::Outage::Clock::now() >= next_probe_) {
      channel_ = channel_.renewed();
      probe_ = std::make_unique<rpc::Call>(channel_, rpc::kDescribe, v1::DescribeRequest(),
                                           rpc::CallOptions{.timeout = outage_->patience()});
    }
    if (probe_ && probe_->answered()) {
      std::exchange(probe_, nullptr)->wait_for_head();
      outage_.reset();
      call_ = std::make_unique<rpc::Call>(channel_, method_, request_);
    }
  } catch (const Error& error) {
    if (!error.connection_failed()) throw;
    call_.reset();
    if (!outage_) outage_.emplace(recovery_timeout_);
    next_probe_ = outage_->note_failure(error);
  }
  return std::nullopt;
}

}  // namespace graphfeed
