#include "graphfeed/proto/rpc/name_lookup.h"

#include <arpa/inet.h>
#include <grpc/event_engine/event_engine.h>
#include <netdb.h>

#include <memory>
#include <vector>

namespace graphfeed::rpc {
namespace {

namespace events = grpc_event_engine::experimental;
using events::EventEngine;

bool is_numeric_host(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

absl::StatusOr<std::vector<EventEngine::ResolvedAddress>> system_addresses(const Address& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found))
    return absl::NotFoundError(gai_strerror(code));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::vector<EventEngine::ResolvedAddress> addresses;
  for (const addrinfo* each = found; each; each = each->ai_next)
    addresses.emplace_back(each->ai_addr, each->ai_addrlen);
  return addresses;
}

// gRPC holds a lock while it calls this, so every callback must run on another thread.
class SystemResolver final : public EventEngine::DNSResolver {
 public:
  explicit SystemResolver(std::shared_ptr<EventEngine> engine) : engine_(std::move(engine)) {}

  void LookupHostname(LookupHostnameCallback answer, absl::string_view name,
                      absl::string_view) override {
    engine_->Run([answer = std::move(answer), address = Address::parse(name)]() mutable {
      answer(system_addresses(address));
    });
  }
  void LookupSRV(LookupSRVCallback answer, absl::string_view) override {
    decline(std::move(answer));
  }
  void LookupTXT(LookupTXTCallback answer, absl::string_view) override {
    decline(std::move(answer));
  }

 private:
  template <typename Callback>
  void decline(Callback answer) {
    engine_->Run([answer = std::move(answer)]() mutable {
      answer(absl::UnimplementedError("getaddrinfo finds only addresses"));
    });
  }

  std::shared_ptr<EventEngine> engine_;
};

// gRPC's default engine, with only the resolver replaced.
class SystemResolverEngine final : public EventEngine {
 public:
  absl::StatusOr<std::unique_ptr<DNSResolver>> GetDNSResolver(
      const DNSResolver::ResolverOptions&) override {
    return std::make_unique<SystemResolver>(usual_);
  }

  absl::StatusOr<std::unique_ptr<Listener>> CreateListener(
      Listener::AcceptCallback on_accept, absl::AnyInvocable<void(absl::Status)> on_shutdown,
      const events::EndpointConfig& config,
      std::unique_ptr<events::MemoryAllocatorFactory> allocators) override {
    return usual_->CreateListener(std::move(on_accept), std::move(on_shutdown), config,
                                  std::move(allocators));
  }
  ConnectionHandle Connect(OnConnectCallback on_connect, const ResolvedAddress& address,
                           const events::EndpointConfig& config, events::MemoryAllocator allocator,
                           Duration timeout) override {
    return usual_->Connect(std::move(on_connect), address, config, std::move(allocator), timeout);
  }
  bool CancelConnect(ConnectionHandle handle) override { return usual_->CancelConnect(handle); }
  bool IsWorkerThread() override { return usual_->IsWorkerThread(); }
  void Run(Closure* closure) override { usual_->Run(closure); }
  void Run(absl::AnyInvocable<void()> closure) override { usual_->Run(std::move(closure)); }
  TaskHandle RunAfter(Duration when, Closure* closure) override {
    return usual_->RunAfter(when, closure);
  }
  TaskHandle RunAfter(Duration when, absl::AnyInvocable<void()> closure) override {
    return usual_->RunAfter(when, std::move(closure));
  }
  bool Cancel(TaskHandle handle) override { return usual_->Cancel(handle); }
  void* QueryExtension(absl::string_view id) override { return usual_->QueryExtension(id); }

 private:
  const std::shared_ptr<EventEngine> usual_ = events::GetDefaultEventEngine();
};

}  // namespace

void use_system_resolver(const Address& address, grpc::ChannelArguments& arguments) {
  if (is_numeric_host(address.host)) return;
  std::shared_ptr<EventEngine> engine = std::make_shared<SystemResolverEngine>();
  // The arguments keep a copy of the shared pointer.
  arguments.SetPointerWithVtable(GRPC_ARG_EVENT_ENGINE, &engine,
                                 events::grpc_event_engine_arg_vtable());
}

}  // namespace graphfeed::rpc
