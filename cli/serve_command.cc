#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/server_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/proto/rpc/network.h"
#include "graphfeed/server/server.h"

namespace graphfeed {
namespace {

struct ServeArguments {
  ServerOptions options;
  std::optional<std::string> listen;
  HostListArguments hosts;
  ServerArguments server;
  std::optional<uint32_t> host_rank;
  std::vector<uint32_t> parts;
  bool no_parts = false;
};

// This server's position in the list, if it has one.
std::optional<uint32_t> find_rank(const ServeArguments& arguments,
                                  const std::vector<Address>& hosts) {
  if (arguments.host_rank) {
    if (*arguments.host_rank < hosts.size()) return arguments.host_rank;
    refuse("--host-rank is {}, and {} hosts are listed", *arguments.host_rank, hosts.size());
  }
  const auto listen =
      arguments.listen ? std::optional(Address::parse(*arguments.listen)) : std::nullopt;
  std::vector<uint32_t> ranks;
  for (uint32_t rank = 0; rank < hosts.size(); ++rank) {
    if (hosts[rank] == listen) return rank;
    if ((!listen || listen->port == hosts[rank].port) && is_this_machine(hosts[rank]))
      ranks.push_back(rank);
  }
  if (ranks.size() > 1)
    refuse("{} of the hosts listed are this machine; choose with --host-rank", ranks.size());
  return ranks.empty() ? std::nullopt : std::optional(ranks.front());
}

void start_serving(const ServeArguments& arguments) {
  ServerOptions options = arguments.options;
  options.memory = arguments.server.memory;
  options.file_roots = arguments.server.file_roots;
  options.ring_memory = arguments.server.ring_memory;
  options.feature_memory = arguments.server.feature_memory;
  options.cache_memory = arguments.server.cache_memory;
  options.table_dir = arguments.server.table_dir;
  options.recovery_timeout = arguments.server.recovery_timeout();
  options.sampler_timeout = arguments.server.sampler_timeout();
  options.replicas = arguments.server.replicas;
  options.verify = arguments.server.verify;
  const std::vector<Address> hosts = arguments.hosts.read();
  for (const Address& host : hosts) options.peers.push_back(host.to_string());
  const std::optional<uint32_t> rank =
      arguments.no_parts ? std::nullopt : find_rank(arguments, hosts);

  if (arguments.no_parts || !arguments.parts.empty()) {
    options.partitions = arguments.parts;
  } else if (rank) {
    options.share = {*rank, hosts.size()};
  } else if (!hosts.empty()) {
    refuse("none of the hosts listed is this machine; give --host-rank, --part or --no-parts");
  }
  const Address usual = rank ? listen_address(hosts[*rank]) : Address{"127.0.0.1", kDefaultPort};
  options.listen = arguments.listen.value_or(usual.to_string());
  // Trainers under a plain torchrun connect to 127.0.0.1.
  options.also_on_loopback = rank && !arguments.listen;
  serve(options);
}

}  // namespace

void add_serve_command(CLI::App& app) {
  const auto arguments = std::make_shared<ServeArguments>();
  ServerOptions& options = arguments->options;
  CLI::App& command = *app.add_subcommand(
      "serve", "Run a standing server and its samplers, with the token in GRAPHFEED_TOKEN");
  command.footer("Example:\n  graphfeed serve parts --ip-config hosts.txt --num-samplers 4");
  const auto add = option_adder(command);
  command.add_option("DIR", options.folder, "A partition folder")->required();
  auto* parts = add("--part", arguments->parts,
                    "Hold this partition. May be given more than once (default: this host's share, "
                    "or all partitions if no hosts are listed)")
                    ->type_name("K")
                    ->allow_extra_args(false);
  command.add_flag("--no-parts", arguments->no_parts, "Hold no partition, and only run samplers")
      ->excludes(parts);
  add("--listen", arguments->listen,
      "The address to listen on, where port 0 means any free port (default: this host's entry in "
      "the list of hosts, or else 127.0.0.1:30050)")
      ->type_name("HOST:PORT");
  arguments->hosts.add_to(command);
  add("--host-rank", arguments->host_rank,
      "This host's position in the list of hosts, from 0 (default: found by its address)");
  add("--num-samplers", options.num_samplers,
      "Samplers for the whole server. With 0, one is started when it is needed")
      ->capture_default_str();
  arguments->server.add_to(command);
  add("--metrics-listen", options.metrics_listen,
      "The address on which to offer Prometheus metrics, which need no token (default: none)")
      ->type_name("HOST:PORT");
  command.add_flag("--insecure", options.insecure,
                   "Allow listening beyond loopback with neither a token nor TLS");
  command.add_option("--share", options.share)->group("");
  command.add_option("--servers-here", options.servers_here)->check(CLI::PositiveNumber)->group("");
  command.add_flag("--may-start-behind", options.may_start_behind)->group("");
  command.add_flag("--supervised", options.supervised)->group("");
  command.callback([arguments] { start_serving(*arguments); });
}

}  // namespace graphfeed
