#include "graphfeed/trainer_client/private_servers.h"

#include <condition_variable>
#include <cstdio>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/rpc/token_offer.h"

namespace graphfeed::client {
namespace {

constexpr int64_t kMaxServers = 256;
constexpr std::chrono::seconds kStopGrace{5};
constexpr std::chrono::milliseconds kWatchPeriod{50};

}  // namespace

PrivateServers::PrivateServers(const std::string& folder, const OpenOptions& options,
                               const InterruptCheck& check) {
  if (options.servers < 1 || options.servers > kMaxServers) {
    refuse("servers is {} (valid: 1 to {})", options.servers, kMaxServers);
  }
  access_.token = rpc::Access::from_environment().token;
  // Any user can reach loopback, and a server writes files as its owner.
  access_.token_is_private = access_.token.empty();
  if (access_.token_is_private) access_.token = random_hex() + random_hex();

  const Address any_port{rpc::kPrivateHost, 0};
  SupervisedServer::Setup setup{folder, any_port, options};
  setup.more_arguments = {"--servers-here=" + std::to_string(options.servers)};
  setup.spawn_options = [access = access_] {
    return SpawnOptions{{{rpc::kTokenVariable, access.token},
                         {rpc::kPrivateTokenVariable, access.token_is_private ? "1" : ""},
                         {rpc::kTlsCaVariable, ""},
                         {rpc::kTlsCertVariable, ""},
                         {rpc::kTlsKeyVariable, ""}}};
  };
  setup.log = [](const std::string& news) {
    std::fprintf(stderr, "graphfeed: %s\n", news.c_str());
  };
  for (; setup.position < options.servers; ++setup.position) {
    servers_.emplace_back(setup);
    setup.options.num_samplers = 0;
  }

  v1::ServerPeers peers;
  for (SupervisedServer& server : servers_)
    peers.add_addresses(server.wait_until_up(check).to_string());
  for (SupervisedServer& server : servers_) server.introduce(peers);
  address_ = peers.addresses(0);
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void PrivateServers::watch(const std::stop_token& stop) {
  std::condition_variable_any never_notified;
  std::unique_lock lock(mutex_);
  try {
    while (
        !never_notified.wait_for(lock, stop, kWatchPeriod, [&] { return stop.stop_requested(); })) {
      for (SupervisedServer& server : servers_) server.tend();
    }
  } catch (const Error& error) {
    failure_ = error;
  }
}

void PrivateServers::check() {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
}

void PrivateServers::stop() {
  watcher_ = {};
  for (SupervisedServer& server : servers_) server.stop(kStopGrace);
}

}  // namespace graphfeed::client
