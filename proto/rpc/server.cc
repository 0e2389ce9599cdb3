#include "graphfeed/proto/rpc/server.h"

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <future>
#include <mutex>

#include "graphfeed/common/recovery.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/limits.h"
#include "graphfeed/proto/rpc/grpc_common.h"
#include "graphfeed/proto/rpc/hand_over.h"
#include "graphfeed/proto/rpc/name_lookup.h"
#include "graphfeed/proto/rpc/token_offer.h"

namespace graphfeed::rpc {
namespace {

constexpr int kCallerKeepaliveMs = 60'000;

// The address by which callbacks hand_over() to a server's destructor.
constexpr char kShutdown = 0;

// Whoever moves the stage away from kWaiting or kHeld has the sole right to read, write or finish.
class Reactor final : public grpc::ServerGenericBidiReactor, public Responder {
 public:
  static Reactor* start(const Handler& handler, std::string job) {
    auto reactor = std::make_shared<Reactor>(handler, std::move(job));
    reactor->self_ = reactor;
    reactor->StartRead(&reactor->request_);
    return reactor.get();
  }

  Reactor(const Handler& handler, std::string job) : handler_(handler), job_(std::move(job)) {}

  std::string callers_job() const override { return job_; }

  std::vector<Chunk> receive(uint64_t bytes) override {
    if (!claim()) refuse("the caller is gone");
    Upload& upload = upload_.emplace(bytes);
    std::future<void> ended = upload.ended.get_future();
    StartRead(&request_);
    ended.get();
    if (upload.received != bytes)
      refuse("the request has {} bytes of rows, and needs {}", upload.received, bytes);
    return std::move(upload.chunks);
  }

  void reply(std::string head, PayloadSource payload) override {
    if (!claim()) return;
    buffer_ = to_buffer(std::move(head));
    payload_ = std::move(payload);
    if (payload_) return StartWrite(&buffer_);
    StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
  }

  void stream(std::string head, const PayloadSource& payload) override {
    if (!claim()) return;
    grpc::Status status;
    for (grpc::ByteBuffer next = to_buffer(std::move(head)); next.Valid();) {
      std::future<bool> written = written_.emplace().get_future();
      buffer_.Swap(&next);
      next.Clear();
      StartWrite(&buffer_);
      try {
        if (Chunk chunk = payload(); !chunk.bytes.empty()) next = borrow(std::move(chunk));
      } catch (const std::exception& exception) {
        status = to_status(as_error(exception));
      }
      if (!written.get()) return Finish(grpc::Status::CANCELLED);
    }
    Finish(status);
  }

  void fail(const Error& error) override {
    if (claim()) Finish(to_status(error));
  }

  void hold(std::string head, std::function<void()> on_end) override {
    if (!claim()) return on_end();
    on_end_ = std::move(on_end);
    buffer_ = to_buffer(std::move(head));
    StartWrite(&buffer_);
  }

  bool abandoned() override {
    const std::lock_guard lock(mutex_);
    return cancelled_;
  }

  void OnReadDone(bool ok) override {
    const HandOverAtEnd to_on_done{&self_};
    if (upload_) return continue_upload(ok);
    try {
      if (!ok) refuse("the call has no request");
      std::string request = to_string(request_);
      request_.Clear();
      handler_(std::move(request), self_);
    } catch (const std::exception& exception) {
      fail(as_error(exception));
    }
  }

  void OnWriteDone(bool ok) override {
    const HandOverAtEnd to_on_done{&self_};
    if (written_) return std::exchange(written_, std::nullopt)->set_value(ok);
    if (on_end_) return give_up_claim(Stage::kHeld, ok);
    if (!ok) return Finish(grpc::Status::CANCELLED);
    try {
      Chunk chunk = payload_();
      if (chunk.bytes.empty()) return Finish(grpc::Status::OK);
      buffer_ = borrow(std::move(chunk));
      StartWrite(&buffer_);
    } catch (const std::exception& exception) {
      Finish(to_status(as_error(exception)));
    }
  }

  void OnCancel() override {
    const HandOverAtEnd to_on_done{&self_};
    std::unique_lock lock(mutex_);
    cancelled_ = true;
    if (std::exchange(stage_, Stage::kAnswering) == Stage::kAnswering) return;
    lock.unlock();
    Finish(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    take_over(&self_);
    const HandOverAtEnd to_shutdown{&kShutdown};
    const auto self = std::move(self_);
    buffer_.Clear();
    payload_ = nullptr;
    if (on_end_) std::exchange(on_end_, nullptr)();
  }

 private:
  enum class Stage { kWaiting, kAnswering, kHeld };

  struct Upload {
    uint64_t expected;
    uint64_t received = 0;
    std::vector<Chunk> chunks;
    std::promise<void> ended;
  };

  bool claim() {
    const std::lock_guard lock(mutex_);
    if (stage_ != Stage::kWaiting) return false;
    stage_ = Stage::kAnswering;
    return true;
  }

  void continue_upload(bool more) {
    std::exception_ptr failure;
    try {
      if (more) {
        unframe(request_, [&](Chunk chunk) {
          upload_->received += chunk.bytes.size();
          upload_->chunks.push_back(std::move(chunk));
        });
        request_.Clear();
        if (upload_->received <= upload_->expected) return StartRead(&request_);
      }
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    give_up_claim(Stage::kWaiting, true);
    failure ? upload_->ended.set_exception(failure) : upload_->ended.set_value();
  }

  void give_up_claim(Stage next, bool caller_is_there) {
    std::unique_lock lock(mutex_);
    if (caller_is_there && !cancelled_) {
      stage_ = next;
      return;
    }
    lock.unlock();
    Finish(grpc::Status::CANCELLED);
  }

  const Handler& handler_;
  const std::string job_;
  std::shared_ptr<Reactor> self_;  // Keeps the reactor alive for gRPC until OnDone.
  grpc::ByteBuffer request_;
  grpc::ByteBuffer buffer_;
  PayloadSource payload_;
  std::function<void()> on_end_;
  std::optional<Upload> upload_;
  std::optional<std::promise<bool>> written_;  // While stream() has a write in flight.

  std::mutex mutex_;
  Stage stage_ = Stage::kWaiting;
  bool cancelled_ = false;
};

class Refusal final : public grpc::ServerGenericBidiReactor {
 public:
  explicit Refusal(const char* reason) { Finish({grpc::UNAUTHENTICATED, reason}); }
  void OnDone() override { delete this; }
};

// A constant-time comparison, so that timing does not reveal the token.
bool is_secret(const grpc::string_ref& given, const std::string& secret) {
  if (given.size() != secret.size()) return false;
  volatile unsigned char difference = 0;
  for (size_t i = 0; i < secret.size(); ++i)
    difference = difference | (given.data()[i] ^ secret[i]);
  return difference == 0;
}

class Service final : public grpc::CallbackGenericService {
 public:
  Service(Handlers handlers, const std::string& token)
      : handlers_(std::move(handlers)), secret_(token.empty() ? "" : kTokenScheme + token) {
    hand_over(this);
  }

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    take_over(this);
    const HandOverAtEnd to_shutdown{&kShutdown};
    if (!secret_.empty()) {
      const auto given = context->client_metadata().find(kTokenHeader);
      if (given == context->client_metadata().end())
        return new Refusal("it needs a token; set GRAPHFEED_TOKEN");
      if (!is_secret(given->second, secret_)) return new Refusal("the token is wrong");
    }
    const auto found = handlers_.find(context->method());
    // The base class answers UNIMPLEMENTED.
    if (found == handlers_.end()) return CallbackGenericService::CreateReactor(context);
    const auto job = context->client_metadata().find(kJobHeader);
    return Reactor::start(found->second,
                          job == context->client_metadata().end()
                              ? ""
                              : short_name({job->second.data(), job->second.size()}));
  }

 private:
  Handlers handlers_;
  std::string secret_;
};

class SystemResolverOption final : public grpc::ServerBuilderOption {
 public:
  explicit SystemResolverOption(Address address) : address_(std::move(address)) {}

  void UpdateArguments(grpc::ChannelArguments* arguments) override {
    use_system_resolver(address_, *arguments);
  }
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>*) override {}

 private:
  Address address_;
};

std::shared_ptr<grpc::ServerCredentials> server_credentials(const Access& access) {
  if (!access.tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = access.tls->authority;
  options.pem_key_cert_pairs = {{access.tls->key, access.tls->certificate}};
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct Server::State {
  State(Handlers handlers, const std::string& token) : service(std::move(handlers), token) {}

  Service service;
  std::optional<TokenOffer> offer;
  std::unique_ptr<grpc::Server> server;
};

Server::Server(const Address& address, const std::vector<Address>& aliases, const Access& access,
               Handlers handlers)
    : address_(address), state_(std::make_unique<State>(std::move(handlers), access.token)) {
  // gRPC reports only that it could not listen, so try each address first to learn why.
  find_free_port(address);
  for (const Address& alias : aliases) find_free_port(alias);
  const auto offer_token = [&] {
    if (access.token_is_private && address_.port != 0 && !state_->offer)
      state_->offer.emplace(address_, access.token);
  };
  // Offer it before listening: after a restart callers are waiting, and one that is rejected asks
  // for the token at once.
  offer_token();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // With SO_REUSEPORT a second server would silently take half of the first one's callers.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             static_cast<int>(ping_period({}).count()) / 2);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  // Another machine can vanish without closing anything, and its loaders would stay for hours.
  if (!address.is_loopback())
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kCallerKeepaliveMs);
  builder.SetOption(std::make_unique<SystemResolverOption>(address));
  int port = 0;
  builder.AddListeningPort(address.to_string(), server_credentials(access), &port);
  for (const Address& alias : aliases)
    builder.AddListeningPort(alias.to_string(), server_credentials(access));
  builder.RegisterCallbackGenericService(&state_->service);
  state_->server = builder.BuildAndStart();
  if (!state_->server) {
    fail(ErrorCode::kOperatingSystem, "cannot listen on {}{}", address.to_string(),
         access.tls ? "; check that the TLS key belongs to the certificate" : "");
  }
  address_.port = static_cast<uint16_t>(port);
  offer_token();
}

Server::~Server() {
  state_->server->Shutdown(std::chrono::system_clock::now());
  take_over(&kShutdown);
}

}  // namespace graphfeed::rpc
