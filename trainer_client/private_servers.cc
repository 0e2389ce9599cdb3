#include "graphfeed/trainer_client/private_servers.h"

#include "graphfeed/proto/access.h"
#include "graphfeed/proto/convert.h"

namespace graphfeed::client {
namespace {

constexpr int64_t kMaxServers = 256;
// Starting reads only manifests, but they may be on a slow network file system.
constexpr std::chrono::seconds kStartTimeout{120};
constexpr std::chrono::seconds kStopGrace{5};

}  // namespace

std::vector<std::string> server_command(const std::string& folder,
                                        const std::vector<std::string>& arguments) {
  std::vector<std::string> command{find_program("graphfeed"), "serve", "--supervised"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.insert(command.end(), {"--", folder});
  return command;
}

std::string wait_for_address(ChildProcess& server, const InterruptCheck& check) {
  const auto deadline = std::chrono::steady_clock::now() + kStartTimeout;
  while (!server.socket().wait_readable(kInterruptPeriod)) {
    check();
    if (std::chrono::steady_clock::now() > deadline) {
      fail(ErrorCode::kUnavailable, "a server did not start within {} s", kStartTimeout.count());
    }
  }
  const auto message = server.socket().receive();
  if (!message)
    fail(ErrorCode::kUnavailable, "a server {} as it started", server.stop(kStopGrace).text());
  const auto report = parse<v1::ServerStarted>(message->bytes);
  if (report.has_failure()) throw from_message(report.failure());
  return report.address();
}

PrivateServers::PrivateServers(const std::string& folder, const OpenOptions& options,
                               const InterruptCheck& check) {
  if (options.servers < 1 || options.servers > kMaxServers) {
    refuse("servers is {} (valid: 1 to {})", options.servers, kMaxServers);
  }
  const SpawnOptions without_tls{
      {{rpc::kTlsCaVariable, ""}, {rpc::kTlsCertVariable, ""}, {rpc::kTlsKeyVariable, ""}}};
  for (int64_t server = 0; server < options.servers; ++server) {
    std::vector<std::string> arguments{
        "--listen=127.0.0.1:0",
        "--share",
        std::to_string(server),
        std::to_string(options.servers),
        "--num-samplers=" + std::to_string(server == 0 ? options.num_samplers : 0),
        "--cache-memory=" + std::to_string(options.cache_memory)};
    if (options.ring_memory)
      arguments.push_back("--ring-memory=" + std::to_string(*options.ring_memory));
    servers_.emplace_back(server_command(folder, arguments), without_tls);
  }
  for (ChildProcess& server : servers_) addresses_.push_back(wait_for_address(server, check));

  v1::ServerPeers peers;
  peers.mutable_addresses()->Assign(addresses_.begin(), addresses_.end());
  for (const ChildProcess& server : servers_) server.socket().send(serialize(peers));
}

PrivateServers::~PrivateServers() {
  for (ChildProcess& server : servers_) server.stop(kStopGrace);
}

}  // namespace graphfeed::client
