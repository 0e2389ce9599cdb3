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

// A connection to one server, opened on first use. Copies share the connection. Thread-safe. The
// constructor asks a private server for its token, and blocks for a while if that server is
// stopped.
class Channel {
 public:
  explicit Channel(const std::string& address, const Access& access = Access::from_environment(),
                   std::chrono::milliseconds recovery_timeout = kDefaultRecoveryTimeout);

  // A channel with a separate connection, which has none of this one's back-off or cached names.
  Channel renewed() const { return Channel(address_, access_, recovery_timeout_); }
  bool operator==(const Channel& other) const { return channel_ == other.channel_; }

  const std::string& address() const { return address_; }
  // Includes the token that a private server gave this channel, if there is one.
  const Access& access() const { return access_; }

 private:
  friend class Call;

  std::string address_;
  Access access_;
  std::chrono::milliseconds recovery_timeout_;
  std::shared_ptr<grpc::Channel> channel_;
};

struct CallOptions {
  // Both run on a gRPC thread, one at a time, and may throw to end the call.
  std::function<void(const std::string& head)> on_head;
  PayloadSink on_payload;
  // Without a timeout, the call still ends if the server dies or stops responding.
  std::optional<std::chrono::milliseconds> timeout;
  // Wait for a server that is not up yet, where the call would otherwise fail at once.
  bool wait_for_server = false;
  // In place of on_payload: the caller reads the payload with next_chunk().
  bool keep_payload = false;
  // A payload to send after the request. It is called on gRPC's threads, and may throw too.
  PayloadSource upload;
};

// A call in flight. Destroying it cancels the call and waits until its callbacks have returned. A
// wait throws if `check` does, or if the thread's current work is cancelled.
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

  // Both block, and return the head (the first reply) or throw the call's error.
  const std::string& wait_for_head(const InterruptCheck& check = never_interrupt);
  const std::string& wait(const InterruptCheck& check = never_interrupt);
  // Whether wait_for_head() would return at once.
  bool answered() const;
  bool ended() const;

  // Blocks. Empty at the payload's end; throws the call's error.
  Chunk next_chunk();

  // The size of the request and of the replies so far.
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

// Like ask(), for a channel's first call. A private server that started after the channel was made
// has not been asked for its token. So if access is denied, this renews the channel and retries
// once.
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
