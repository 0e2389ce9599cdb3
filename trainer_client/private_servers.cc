#include "graphfeed/trainer_client/private_servers.h"

#include "graphfeed/proto/convert.h"

namespace graphfeed::client {
namespace {

constexpr int64_t kMaxServers = 256;
// Starting reads only manifests, but they may be on a slow network file system.
constexpr std::chrono::seconds kStartTimeout{120};
constexpr std::chrono::seconds kStopGrace{5};

std::string wait_for_address(ChildProcess& server, const InterruptCheck& check) {
  const auto deadline = std::chrono::steady_clock::now() + kStartTimeout;
  while (!server.socket().wait_readable(kInterruptPeriod)) {
    check();
    if (std::chrono::steady_clock::now() > deadline) {
      fail(ErrorCode::kUnavailable, "a server did not start within {} s", kStartTimeout.count());
    }
  }
  const auto message = server.socket().receive();
  if (!message) fail(ErrorCode::kUnavailable, "a server {} as it started", server.stop(kStopGrace).text());
  const auto report = parse<v1::ServerStarted>(message->bytes);
  if (report.has_failure()) throw from_message(report.failure());
  return report.address();
}

}  // namespace

PrivateServers::PrivateServers(const std::string& folder, const OpenOptions& options,
                               const InterruptCheck& check) {
  if (options.servers < 1 || options.servers > kMaxServers) {
    refuse("servers is {} (valid: 1 to {})", options.servers, kMaxServers);
  }
  const std::string program = find_program("graphfeed");
  for (int64_t server = 0; server < options.servers; ++server) {
    std::vector<std::string> command{
        program,
        "serve",
        "--supervised",
        "--share",
        std::to_string(server),
        std::to_string(options.servers),
        "--num-samplers=" + std::to_string(server == 0 ? options.num_samplers : 0)};
    if (options.ring_memory)
      command.push_back("--ring-memory=" + std::to_string(*options.ring_memory));
    command.insert(command.end(), {"--", folder});
    servers_.emplace_back(command);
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
