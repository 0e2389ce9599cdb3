#include "graphfeed/server/server.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "graphfeed/common/allocator.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/methods.h"
#include "graphfeed/server/graph_reads.h"
#include "graphfeed/server/host_service.h"
#include "graphfeed/server/loader_registry.h"
#include "graphfeed/server/loader_validation.h"
#include "graphfeed/server/memory_limit.h"
#include "graphfeed/server/partition_service.h"
#include "graphfeed/server/peer_directory.h"

namespace graphfeed {
namespace {

using Responder = std::shared_ptr<rpc::Responder>;

Address validated_address(const ServerOptions& options, const rpc::Access& access) {
  const Address address = Address::parse(options.listen);
  if (!address.is_loopback() && access.token.empty() && !access.tls && !options.insecure) {
    refuse(
        "will not listen on {}, beyond loopback, without a token; set {}, or pass --insecure to "
        "let anyone in",
        address.to_string(), rpc::kTokenVariable);
  }
  if (options.cache_memory > memory_limit()) {
    refuse("the cache memory is {} (valid: at most the memory limit, {})",
           format_bytes(options.cache_memory), format_bytes(memory_limit()));
  }
  if (options.num_samplers < 0 || options.num_samplers >= kMaxPrefetch) {
    refuse("the number of samplers is {} (valid: 0 to {})", options.num_samplers, kMaxPrefetch - 1);
  }
  if (options.ring_memory && *options.ring_memory < kReservationUnit) {
    refuse("the ring memory is {} bytes (valid: {} or more)", *options.ring_memory,
           kReservationUnit);
  }
  return address;
}

std::optional<std::vector<uint32_t>> held_partitions(const ServerOptions& options) {
  if (!options.share) return options.partitions;
  const auto [run, runs] = *options.share;
  if (run >= runs) refuse("there is no share {} of {}", run, runs);
  return even_run(read_manifest(options.folder).partition_count, runs, run);
}

std::vector<Address> aliases(const ServerOptions& options, const Address& address) {
  const bool covered = address.is_loopback() || address.host == "0.0.0.0" || address.host == "::";
  if (!options.also_on_loopback || covered) return {};
  return {{"127.0.0.1", address.port}};
}

// Each open loader takes one descriptor.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Server {
 public:
  explicit Server(const ServerOptions& options)
      : access_(rpc::Access::from_environment()),
        address_(validated_address(options, access_)),
        book_(std::filesystem::absolute(options.folder), held_partitions(options)),
        peers_(book_),
        views_(book_),
        registry_(loop_, book_, views_, options.num_samplers,
                  std::min(options.ring_memory.value_or(memory_limit() / 2), memory_limit()),
                  options.cache_memory),
        hosts_(loop_),
        rpc_(address_, aliases(options, address_), access_, handlers()) {
    peers_.set_addresses(options.peers);
  }

  std::string address() const { return rpc_.address().to_string(); }

  void follow(const MessageSocket& parent) {
    const auto peers = parent.receive();
    if (!peers) exit();
    const auto message = parse<v1::ServerPeers>(peers->bytes);
    peers_.set_addresses({message.addresses().begin(), message.addresses().end()});
    if (message.has_card()) hosts_.set_card(message.card());
    watches_.push_back(loop_.watch(parent.descriptor(), [this] { loop_.stop(); }));
    // The socket alone would stay open in any process that the parent has forked.
    parent_exit_ = watch_process(getppid());
    if (parent_exit_) {
      watches_.push_back(loop_.watch(parent_exit_, [this] { loop_.stop(); }));
    }
  }

  [[noreturn]] void run() {
    spdlog::info("serving {} of {} partitions of {} on {}", book_.held().size(),
                 book_.manifest().partition_count, quote(book_.folder()), address());
    try {
      loop_.run();
    } catch (const std::exception& exception) {
      spdlog::critical("{}", exception.what());
      exit(1);
    }
    exit();
  }

 private:
  // Nothing here outlives the process, and unwinding would wait on threads that wait on peers.
  [[noreturn]] void exit(int status = 0) {
    registry_.stop_samplers();
    std::_Exit(status);
  }

  // For calls that may block. Going by way of the loop holds them back until the peers are known.
  template <typename Request, typename Action>
  rpc::Handler with_cluster(Action action,
                            void (EventLoop::*offload)(EventLoop::Task) = &EventLoop::offload) {
    return [this, action, offload](const std::string& bytes, const Responder& responder) {
      const auto request = std::make_shared<const Request>(parse<Request>(bytes));
      loop_.post([=, this] {
        (loop_.*offload)([=, this] {
          try {
            action(peers_.cluster(), *request, responder);
          } catch (const std::exception& exception) {
            responder->fail(as_error(exception));
          }
        });
      });
    };
  }

  std::string describe() const {
    v1::DescribeReply reply;
    *reply.mutable_schema() = to_message(book_.schema());
    reply.set_graph_id(book_.manifest().graph_id);
    reply.set_partitioning_id(book_.manifest().partitioning_id);
    reply.set_partition_count(book_.manifest().partition_count);
    reply.mutable_partitions()->Assign(book_.held().begin(), book_.held().end());
    for (uint32_t type = 0; type < book_.schema().node_types.size(); ++type) {
      reply.add_dense_ids(book_.ids(type).is_dense());
    }
    return serialize(reply);
  }

  rpc::Handlers handlers() {
    rpc::Handlers handlers = partition_handlers(book_, views_);
    handlers.merge(hosts_.handlers());
    handlers[rpc::kDescribe] = [this](const std::string&, const Responder& responder) {
      responder->reply(describe());
    };
    handlers[rpc::kRegisterLoader] = with_cluster<v1::RegisterLoaderRequest>(
        [this](const auto&... arguments) { registry_.add(arguments...); });
    handlers[rpc::kPullBatch] = [this](const std::string& bytes, const Responder& responder) {
      registry_.pull(parse<v1::PullBatchRequest>(bytes), responder);
    };
    handlers[rpc::kCloseLoader] = [this](const std::string& bytes, const Responder& responder) {
      registry_.close(parse<v1::CloseLoaderRequest>(bytes).handle(), responder);
    };
    handlers[rpc::kPrepareView] = with_cluster<v1::PrepareViewRequest>(
        [this](const Cluster& cluster, const auto& request, const Responder& responder) {
          check_partitioning(book_, request.partitioning_id());
          views_.prepare_here(cluster, request.view());
          responder->reply({});
        },
        &EventLoop::offload_for_peer);
    const auto read = [](const Cluster& cluster, const auto& request, const Responder& responder) {
      responder->reply({}, read_rows(cluster, request));
    };
    handlers[rpc::kReadNodeFeature] = with_cluster<v1::ReadNodeFeatureRequest>(read);
    handlers[rpc::kReadEdgeFeature] = with_cluster<v1::ReadEdgeFeatureRequest>(read);
    handlers[rpc::kFindEdges] = with_cluster<v1::FindEdgesRequest>(read);
    return handlers;
  }

  rpc::Access access_;
  Address address_;
  PartitionBook book_;
  PeerDirectory peers_;
  ViewStore views_;
  EventLoop loop_;
  LoaderRegistry registry_;
  HostService hosts_;
  UniqueFd parent_exit_;
  std::vector<EventLoop::Watch> watches_;
  rpc::Server rpc_;
};

}  // namespace

void serve(const ServerOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  keep_freed_memory();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("graphfeed"));
  spdlog::set_level(options.supervised ? spdlog::level::warn : spdlog::level::info);
  if (!options.supervised) Server(options).run();

  const MessageSocket parent{UniqueFd(kParentSocketFd)};
  v1::ServerStarted report;
  std::optional<Server> server;
  try {
    report.set_address(server.emplace(options).address());
  } catch (const std::exception& exception) {
    *report.mutable_failure() = to_message(as_error(exception));
  }
  parent.send(serialize(report));
  if (!server) std::_Exit(1);
  server->follow(parent);
  server->run();
}

}  // namespace graphfeed
