#include "graphfeed/proto/rpc/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/security/credentials.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "graphfeed/common/work_context.h"
#include "graphfeed/proto/rpc/address.h"
#include "graphfeed/proto/rpc/grpc_common.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/proto/rpc/name_lookup.h"
#include "graphfeed/proto/rpc/token_offer.h"

namespace graphfeed::rpc {

namespace {

// Reading pauses when this much is buffered, so that data is still in the CPU cache when it is
// read.
constexpr uint64_t kKeptBytes = 4 * kChunkBytes;
constexpr std::chrono::milliseconds kProbeTimeout{500};

std::shared_ptr<grpc::ChannelCredentials> channel_credentials(const Access& access) {
  if (!access.tls) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials({access.tls->authority, access.tls->key, access.tls->certificate});
}

}  // namespace

Channel::Channel(const std::string& address, const Access& access,
                 std::chrono::milliseconds recovery_timeout)
    : address_(Address::parse(address).to_string()),
      access_(access),
      recovery_timeout_(recovery_timeout) {
  Address target = Address::parse(address);
  if (access.may_ask_for_token && !access.token_is_private) {
    if (const auto token = ask_for_token(target)) {
      access_.set_token(*token);
      access_.token_is_private = true;
    }
  }
  // "localhost" also resolves to ::1, where another user could listen on the same port.
  if (access_.token_is_private && target.host == "localhost") target.host = kPrivateHost;

  const auto ping_ms = static_cast<int>(ping_period(recovery_timeout).count());
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A pooled connection would inherit the back-off of an earlier channel to the same address.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Despite its name, this is how long an attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 2 * ping_ms);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, ping_ms);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2 * ping_ms);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 2 * ping_ms);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  use_system_resolver(target, arguments);
  channel_ = grpc::CreateCustomChannel("dns:///" + target.to_string(), channel_credentials(access),
                                       arguments);
}

class Call::Reactor final : public grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  Reactor(Channel channel, std::string request, CallOptions options)
      : channel_(std::move(channel)),
        request_(to_buffer(std::move(request))),
        options_(std::move(options)),
        bytes_moved_(request_.Length()) {}

  // `self` keeps the reactor alive for gRPC until OnDone.
  void start(const char* method, std::shared_ptr<Reactor> self) {
    self_ = std::move(self);
    context_.set_wait_for_ready(options_.wait_for_server);
    if (!channel_.access_.token.empty())
      context_.AddMetadata(kTokenHeader, kTokenScheme + channel_.access_.token);
    const std::string& job = current_work() ? current_work()->job() : channel_.access_.job;
    if (!job.empty()) context_.AddMetadata(kJobHeader, job);
    if (options_.timeout)
      context_.set_deadline(std::chrono::system_clock::now() + *options_.timeout);
    grpc::GenericStubCallback(channel_.channel_)
        .PrepareBidiStreamingCall(&context_, method, {}, this);
    options_.upload ? StartWrite(&request_) : StartWriteLast(&request_, {});
    StartRead(&reply_);
    // The caller's thread may resume reading, which needs a hold. The last read removes the hold.
    AddHold();
    StartCall();
  }

  const std::string& wait(bool until_done, const InterruptCheck& check) {
    std::unique_lock lock(mutex_);
    await(lock, check, [&] { return done_ || (!until_done && head_); });
    if (!error_ || (!until_done && head_)) return *head_;
    lock.unlock();
    // A call that waited for the server reports only a timeout. A probe that does not wait gets the
    // cause.
    if (options_.wait_for_server && timed_out_)
      Call(channel_, kDescribe, v1::DescribeRequest(), {.timeout = kProbeTimeout}).wait_for_head();
    throw Error(*error_);
  }

  bool answered() {
    const std::lock_guard lock(mutex_);
    return done_ || head_;
  }

  bool ended() {
    const std::lock_guard lock(mutex_);
    return done_;
  }

  Chunk next_chunk() {
    std::unique_lock lock(mutex_);
    await(lock, never_interrupt, [&] { return done_ || !kept_.empty(); });
    if (error_) throw Error(*error_);
    if (kept_.empty()) return {};
    Chunk chunk = std::move(kept_.front());
    kept_.pop_front();
    kept_bytes_ -= chunk.bytes.size();
    const bool resume = kept_bytes_ <= kKeptBytes / 2 && std::exchange(paused_, false);
    lock.unlock();
    if (resume) StartRead(&reply_);
    return chunk;
  }

  uint64_t bytes_moved() const { return bytes_moved_; }

  void cancel() {
    std::unique_lock lock(mutex_);
    if (done_) return;
    cancelled_ = true;
    const bool paused = std::exchange(paused_, false);
    lock.unlock();
    context_.TryCancel();
    if (paused) RemoveHold();
    lock.lock();
    changed_.wait(lock, [&] { return done_; });
  }

  void OnReadDone(bool ok) override {
    if (!ok) return RemoveHold();
    try {
      bytes_moved_ += reply_.Length();
      head_ ? take_chunk() : take_head();
      reply_.Clear();
    } catch (const std::exception& exception) {
      abandon(exception);
      return RemoveHold();
    }
    if (!pause_if_full()) StartRead(&reply_);
  }

  void OnWriteDone(bool ok) override {
    if (!ok || !options_.upload) return;
    try {
      Chunk chunk = options_.upload();
      if (chunk.bytes.empty()) return StartWritesDone();
      request_ = borrow(std::move(chunk));
      StartWrite(&request_);
    } catch (const std::exception& exception) {
      abandon(exception);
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
    timed_out_ = status.error_code() == grpc::DEADLINE_EXCEEDED;
    done_ = true;
    changed_.notify_all();
  }

 private:
  template <typename Ready>
  void await(std::unique_lock<std::mutex>& lock, const InterruptCheck& check, Ready ready) {
    while (!changed_.wait_for(lock, kInterruptPeriod, ready)) {
      lock.unlock();
      check();
      check_still_wanted();
      lock.lock();
    }
  }

  void abandon(const std::exception& cause) {
    if (const std::lock_guard lock(mutex_); !callback_error_) callback_error_ = as_error(cause);
    context_.TryCancel();
  }

  void take_head() {
    std::string head = to_string(reply_);
    if (options_.on_head) options_.on_head(head);
    const std::lock_guard lock(mutex_);
    head_ = std::move(head);
    changed_.notify_all();
  }

  void take_chunk() {
    if (options_.on_payload)
      return unframe(reply_, [&](const Chunk& chunk) { options_.on_payload(chunk.bytes); });
    if (!options_.keep_payload)
      fail(ErrorCode::kDamagedData, "an unexpected reply from {}", channel_.address());

    const std::lock_guard lock(mutex_);
    unframe(reply_, [&](Chunk chunk) {
      kept_bytes_ += chunk.bytes.size();
      kept_.push_back(std::move(chunk));
    });
    changed_.notify_all();
  }

  bool pause_if_full() {
    const std::lock_guard lock(mutex_);
    return paused_ = kept_bytes_ >= kKeptBytes && !cancelled_;
  }

  Channel channel_;
  grpc::ClientContext context_;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer reply_;
  CallOptions options_;
  std::atomic<uint64_t> bytes_moved_;
  std::shared_ptr<Reactor> self_;
  std::optional<Error> callback_error_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::string> head_;
  std::optional<Error> error_;
  bool done_ = false;
  bool timed_out_ = false;
  bool cancelled_ = false;
  bool paused_ = false;
  std::deque<Chunk> kept_;
  uint64_t kept_bytes_ = 0;
};

Call::Call(const Channel& channel, const char* path, std::string request, CallOptions options)
    : reactor_(std::make_shared<Reactor>(channel, std::move(request), std::move(options))) {
  reactor_->start(path, reactor_);
}

Call::~Call() { reactor_->cancel(); }

const std::string& Call::wait_for_head(const InterruptCheck& check) {
  return reactor_->wait(false, check);
}

const std::string& Call::wait(const InterruptCheck& check) { return reactor_->wait(true, check); }

bool Call::answered() const { return reactor_->answered(); }

bool Call::ended() const { return reactor_->ended(); }

Chunk Call::next_chunk() { return reactor_->next_chunk(); }

uint64_t Call::bytes_moved() const { return reactor_->bytes_moved(); }

}  // namespace graphfeed::rpc
