#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "graphfeed/common/error.h"
#include "graphfeed/common/interrupt.h"
#include "graphfeed/common/recovery.h"
#include "graphfeed/proto/rpc/access.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/proto/rpc/method.h"

namespace grpc {
class Channel;
}

namespace graphfeed::rpc {

// A connection to one server, made on first use. Copies share it. Thread-safe.
// Making one asks a private server for its token, and blocks for a while if that server is stopped.
class Channel {
 public:
  explicit Channel(const std::string& address, const Access& access = Access::from_environment(),
                   std::chrono::milliseconds recovery_timeout = kDefaultRecoveryTimeout);

  // A channel with a connection of its own, and so none of this one's back-off or cached names.
  Channel renewed() const { return Channel(address_, access_, recovery_timeout_); }
  bool operator==(const Channel& other) const { return channel_ == other.channel_; }

  const std::string& address() const { return address_; }
  // With the token that a private server has handed over, if one has.
  const Access& access() const { return access_; }

 private:
  friend class Call;

  std::string address_;
  Access access_;
  std::chrono::milliseconds recovery_timeout_;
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
  // In place of on_payload: the caller draws the payload from next_chunk().
  bool keep_payload = false;
  // A payload to send after the request. gRPC's threads draw on it, and it may throw too.
  PayloadSource upload;
};

// A call in flight. Destroying it cancels the call and waits until its callbacks have returned.
// Waiting for it throws once the thread's work is no longer wanted.
class Call {
 public:
  template <typename Request, typename Reply>
  Call(const Channel& channel, Method<Request, Reply> method, const Request& request,
       CallOptions options = {})
      : Call(channel, method.path, serialize(request), std::move(options)) {}
  // For a request that is already serialised.
  Call(const Channel& channel, const char* path, std::string request, CallOptions options = {});
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // Both return the head, or throw the call's error.
  const std::string& wait_for_head(const InterruptCheck& check = never_interrupt);
  const std::string& wait(const InterruptCheck& check = never_interrupt);
  // Whether wait_for_head() would return at once.
  bool answered() const;
  bool ended() const;

  // Blocks. Empty at the payload's end; throws the call's error.
  Chunk next_chunk();

  // Of the request and of the replies so far.
  uint64_t bytes_moved() const;

 private:
  class Reactor;
  std::shared_ptr<Reactor> reactor_;
};

// Makes a call, and waits for its end.
template <typename Request, typename Reply>
Reply ask(const Channel& channel, Method<Request, Reply> method, const Request& request,
          const InterruptCheck& check = never_interrupt, CallOptions options = {}) {
  return parse<Reply>(Call(channel, method, request, std::move(options)).wait(check));
}

// For a channel's first call. A private server that came up after the channel was made has not
// been asked for its token, so a refusal is worth one more try, for which the channel is renewed.
template <typename Request, typename Reply>
Reply ask_first(Channel& channel, Method<Request, Reply> method, const Request& request,
                const InterruptCheck& check, const CallOptions& options) {
  try {
    return ask(channel, method, request, check, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kAccessDenied) throw;
  }
  channel = channel.renewed();
  return ask(channel, method, request, check, options);
}

}  // namespace graphfeed::rpc
