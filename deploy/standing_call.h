#pragma once

#include <memory>
#include <optional>
#include <string>

#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/proto/rpc/outage.h"

namespace graphfeed {

// A call that may wait long for its answer, and is made again if its server is lost meanwhile.
class StandingCall {
 public:
  StandingCall(rpc::Channel channel, const char* method, std::string request,
               std::chrono::milliseconds recovery_timeout);

  // The answer's head, once there is one. It does not block. Throws if the server refuses the call,
  // or stays lost for the recovery timeout.
  std::optional<std::string> poll();
  const rpc::Channel& channel() const { return channel_; }

 private:
  rpc::Channel channel_;
  const char* method_;
  std::string request_;
  std::chrono::milliseconds recovery_timeout_;
  std::unique_ptr<rpc::Call> call_;
  // During an outage. The call itself may never show that the server is back, so a probe asks.
  std::optional<rpc::Outage> outage_;
  std::unique_ptr<rpc::Call> probe_;
  rpc::Outage::Clock::time_point next_probe_;
};

}  // namespace graphfeed
