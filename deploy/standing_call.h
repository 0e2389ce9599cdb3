#pragma once

#include <memory>
#include <optional>
#include <string>

#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/proto/rpc/outage.h"

namespace graphfeed {

// A long-polling call, which is retried if its server is lost while it waits.
class StandingCall {
 public:
  StandingCall(rpc::Channel channel, const char* method, std::string request,
               std::chrono::milliseconds recovery_timeout);

  // Returns the head of the reply once it has arrived, and never blocks. Throws if the server
  // rejects the call, or stays lost for the recovery timeout.
  std::optional<std::string> poll();
  const rpc::Channel& channel() const { return channel_; }

 private:
  rpc::Channel channel_;
  const char* method_;
  std::string request_;
  std::chrono::milliseconds recovery_timeout_;
  std::unique_ptr<rpc::Call> call_;
  // Set during an outage. The call itself may never show that the server is back, so a probe asks.
  std::optional<rpc::Outage> outage_;
  std::unique_ptr<rpc::Call> probe_;
  rpc::Outage::Clock::time_point next_probe_;
};

}  // namespace graphfeed
