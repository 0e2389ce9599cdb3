#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "graphfeed/common/interrupt.h"
#include "graphfeed/proto/framing.h"

namespace grpc {
class Channel;
}

namespace graphfeed::rpc {

// A connection to one server, made on first use. Copies share it. Thread-safe.
class Channel {
 public:
  explicit Channel(const std::string& address);

  const std::string& address() const { return address_; }

 private:
  friend class Call;

  std::string address_;
  std::shared_ptr<grpc::Channel> channel_;
};

struct CallOptions {
  // Both run on a thread of gRPC's, one at a time, and may throw to end the call.
  std::function<void(const std::string& head)> on_head;
  PayloadSink on_payload;
  // Without one, the call still ends when the server does or falls silent.
  std::optional<std::chrono::milliseconds> timeout;
  // Wait for a server that is not up yet, where the call would otherwise fail at once.
  bool wait_for_server = false;
};

// A call in flight. Destroying it cancels the call and waits until its callbacks have returned.
class Call {
 public:
  Call(const Channel& channel, const char* method, std::string request, CallOptions options = {});
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // Both return the head, or throw the call's error.
  const std::string& wait_for_head(const InterruptCheck& check = never_interrupt);
  const std::string& wait(const InterruptCheck& check = never_interrupt);

 private:
  class Reactor;
  std::shared_ptr<Reactor> reactor_;
};

}  // namespace graphfeed::rpc
