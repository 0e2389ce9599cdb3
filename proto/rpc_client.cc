#include "graphfeed/proto/rpc_client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/security/credentials.h>

#include <condition_variable>
#include <mutex>

#include "graphfeed/proto/address.h"
#include "graphfeed/proto/grpc_common.h"

namespace graphfeed::rpc {

Channel::Channel(const std::string& address) : address_(Address::parse(address).to_string()) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A pooled connection would inherit the back-off of an earlier channel to the same address.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  arguments.SetInt("grpc.http2.ping_timeout_ms", kKeepaliveTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  channel_ = grpc::CreateCustomChannel("dns:///" + address_, grpc::InsecureChannelCredentials(),
                                       arguments);
}

class Call::Reactor final : public grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  Reactor(Channel channel, std::string request, CallOptions options)
      : channel_(std::move(channel)),
        request_(to_buffer(std::move(request))),
        options_(std::move(options)) {}

  // gRPC's share of the reactor is `self`, which it gives up in OnDone.
  void start(const char* method, std::shared_ptr<Reactor> self) {
    self_ = std::move(self);
    context_.set_wait_for_ready(options_.wait_for_server);
    if (options_.timeout)
      context_.set_deadline(std::chrono::system_clock::now() + *options_.timeout);
    grpc::GenericStubCallback(channel_.channel_)
        .PrepareBidiStreamingCall(&context_, method, {}, this);
    StartWriteLast(&request_, {});
    StartRead(&reply_);
    StartCall();
  }

  const std::string& wait(bool until_done, const InterruptCheck& check) {
    std::unique_lock lock(mutex_);
    const auto ready = [&] { return done_ || (!until_done && head_); };
    while (!changed_.wait_for(lock, kInterruptPeriod, ready)) {
      lock.unlock();
      check();
      lock.lock();
    }
    if (error_) throw Error(*error_);
    return *head_;
  }

  void cancel() {
    std::unique_lock lock(mutex_);
    if (done_) return;
    lock.unlock();
    context_.TryCancel();
    lock.lock();
    changed_.wait(lock, [&] { return done_; });
  }

  void OnReadDone(bool ok) override {
    if (!ok) return;
    try {
      head_ ? take_chunk() : take_head();
      reply_.Clear();
      StartRead(&reply_);
    } catch (const std::exception& exception) {
      callback_error_ = as_error(exception);
      context_.TryCancel();
    }
  }

  void OnDone(const grpc::Status& status) override {
    const auto self = std::move(self_);
    const std::lock_guard lock(mutex_);
    if (callback_error_) {
      error_ = callback_error_;
    } else if (!status.ok()) {
      error_ = to_error(status, channel_.address());
    } else if (!head_) {
      error_ = Error(ErrorCode::kDamagedData, "an empty reply from " + channel_.address());
    }
    done_ = true;
    changed_.notify_all();
  }

 private:
  void take_head() {
    std::string head = to_string(reply_);
    if (options_.on_head) options_.on_head(head);
    const std::lock_guard lock(mutex_);
    head_ = std::move(head);
    changed_.notify_all();
  }

  void take_chunk() {
    std::vector<grpc::Slice> slices;
    if (!options_.on_payload || !reply_.Dump(&slices).ok()) {
      fail(ErrorCode::kDamagedData, "an unexpected reply from {}", channel_.address());
    }
    std::vector<std::span<const std::byte>> pieces;
    pieces.reserve(slices.size());
    for (const grpc::Slice& slice : slices) {
      pieces.push_back(std::as_bytes(std::span(slice.begin(), slice.size())));
    }
    unframe_chunk(pieces, options_.on_payload);
  }

  Channel channel_;
  grpc::ClientContext context_;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer reply_;
  CallOptions options_;
  std::shared_ptr<Reactor> self_;
  std::optional<Error> callback_error_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::string> head_;
  std::optional<Error> error_;
  bool done_ = false;
};

Call::Call(const Channel& channel, const char* method, std::string request, CallOptions options)
    : reactor_(std::make_shared<Reactor>(channel, std::move(request), std::move(options))) {
  reactor_->start(method, reactor_);
}

Call::~Call() { reactor_->cancel(); }

const std::string& Call::wait_for_head(const InterruptCheck& check) {
  return reactor_->wait(false, check);
}

const std::string& Call::wait(const InterruptCheck& check) { return reactor_->wait(true, check); }

}  // namespace graphfeed::rpc
