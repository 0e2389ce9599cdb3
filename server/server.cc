#include "graphfeed/server/server.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "graphfeed/common/os/allocator.h"
#include "graphfeed/common/version.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/cluster/peer_directory.h"
#include "graphfeed/server/scheduling/loader_registry.h"
#include "graphfeed/server/services/graph_reads.h"
#include "graphfeed/server/services/guarded_handler.h"
#include "graphfeed/server/services/host_service.h"
#include "graphfeed/server/services/partition_service.h"
#include "graphfeed/server/services/shard_service.h"
#include "graphfeed/server/services/table_service.h"
#include "graphfeed/server/status/metrics_server.h"
#include "graphfeed/server/status/metrics_text.h"
#include "graphfeed/server/status/process_status.h"

namespace graphfeed {
namespace {

using Responder = std::shared_ptr<rpc::Responder>;
using Offload = void (EventLoop::*)(EventLoop::Task);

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
        address_(options.validated_address(access_)),
        recovery_timeout_(options.recovery_timeout),
        book_(std::filesystem::absolute(options.folder), options.held_partitions()),
        guard_(book_),
        store_(verified_if(options.verify), RowStore::User::kServer),
        residency_(store_, options.feature_memory, options.servers_here),
        held_(Cluster::without_peers(book_, &store_)),
        views_(book_),
        registry_(loop_, store_, residency_, views_, options),
        hosts_(loop_),
        table_identity_{id_,
                        options.primary_partitions(book_.held(), book_.manifest().partition_count),
                        options.prepared_table_dir()},
        blocking_calls_(loop_, book_, address_.to_string()),
        lent_(loop_),
        table_service_(book_, blocking_calls_, lent_, tables_) {
    set_peers(options.peers);
    rpc_.emplace(address_, options.aliases(), access_, handlers());
    if (options.metrics_listen)
      metrics_.emplace(Address::parse(*options.metrics_listen), [this] { return metrics_page(); });
  }

  std::string address() const { return rpc_->address().to_string(); }

  void follow(const MessageSocket& parent) {
    auto peers = parent.receive();
    if (!peers) exit();
    const auto message = parse<v1::ServerPeers>(peers->bytes);
    set_peers({message.addresses().begin(), message.addresses().end()});
    restarts_ = message.restarts();
    ledger_ = std::move(peers->descriptor);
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
    if (metrics_) spdlog::info("metrics are at http://{}/metrics", metrics_->address().to_string());
    try {
      tables_.emplace(book_,
                      tables::TableHost::Setup{table_identity_, address(), peers_->addresses(),
                                               recovery_timeout_},
                      std::move(ledger_));
      loop_.run();
    } catch (const std::exception& exception) {
      spdlog::critical("{}", exception.what());
      exit(1);
    }
    exit();
  }

 private:
  // It comes before the store, which may turn off reading ahead.
  const PartitionBook& verified_if(bool is_asked) const {
    if (is_asked) guard_.checked([&] { verify_checksums(book_); });
    return book_;
  }

  // Nothing here outlives the process, and unwinding would wait on threads that wait on peers.
  [[noreturn]] void exit(int status = 0) {
    registry_.stop_samplers();
    std::_Exit(status);
  }

  void set_peers(const std::vector<std::string>& addresses) {
    registry_.set_peers(peers_.emplace(store_, addresses, recovery_timeout_, id_).addresses());
  }

  // For calls that may block. Going by way of the loop holds them back until the peers are known.
  void answer_later(const Responder& responder, std::function<void()> action,
                    Offload offload = &EventLoop::offload) {
    loop_.post([this, responder, offload, action = std::move(action)] {
      (loop_.*offload)([responder, action] {
        try {
          action();
        } catch (const std::exception& exception) {
          responder->fail(as_error(exception));
        }
      });
    });
  }

  // The action runs again if a peer is lost.
  template <typename Request, typename Reply, typename Action>
  void serve_with_cluster(rpc::Handlers& handlers, rpc::Method<Request, Reply> method,
                          Action action, Offload offload = &EventLoop::offload) {
    rpc::serve(
        handlers, method, [this, action, offload](Request parsed, const Responder& responder) {
          const auto request = std::make_shared<const Request>(std::move(parsed));
          check_callers_partitioning(book_, address_.to_string(), request->partitioning_id());
          const auto run = [=, this] {
            peers_->run([&](const auto& cluster, bool) { action(*cluster, *request, responder); },
                        [&] {
                          if (responder->abandoned()) refuse("the caller is gone");
                        });
          };
          answer_later(responder, run, offload);
        });
  }

  v1::StatusReply status() {
    v1::StatusReply reply;
    reply.set_address(address());
    reply.set_version(kVersion);
    if (metrics_) reply.set_metrics_address(metrics_->address().to_string());
    reply.set_uptime_seconds(Seconds(std::chrono::steady_clock::now() - started_).count());
    reply.mutable_partitions()->Assign(book_.held().begin(), book_.held().end());
    reply.set_num_partitions(book_.manifest().partition_count);
    *reply.mutable_process() = process_status(getpid());
    reply.set_server_restarts(restarts_);
    registry_.add_status(reply);
    tables_->store().add_status(reply);
    return reply;
  }

  std::string metrics_page() {
    std::packaged_task<v1::StatusReply()> task([this] { return status(); });
    auto result = task.get_future();
    loop_.post([task = std::make_shared<decltype(task)>(std::move(task))] { (*task)(); });
    return metrics_text(result.get());
  }

  std::string describe() const {
    v1::DescribeReply reply;
    *reply.mutable_schema() = to_message(book_.schema());
    reply.set_graph_id(book_.manifest().graph_id);
    reply.set_partitioning_id(book_.manifest().partitioning_id);
    reply.set_num_partitions(book_.manifest().partition_count);
    reply.mutable_partitions()->Assign(book_.held().begin(), book_.held().end());
    for (uint32_t type = 0; type < book_.schema().node_types.size(); ++type) {
      reply.add_dense_ids(book_.ids(type).is_dense());
    }
    reply.set_server_id(id_);
    reply.set_version(kVersion);
    reply.set_memory_socket(lent_.socket_name());
    reply.set_recovery_timeout_ms(recovery_timeout_.count());
    return serialize(reply);
  }

  // The calls that read the graph's arrays.
  rpc::Handlers reading_handlers() {
    rpc::Handlers handlers = partition_handlers(held_, views_);
    handlers.merge(table_service_.handlers());
    handlers.merge(shard_handlers(blocking_calls_, tables_));
    serve_with_cluster(handlers, rpc::kRegisterLoader,
                       [this](const auto&... arguments) { registry_.add(arguments...); });
    serve_with_cluster(
        handlers, rpc::kPrepareView,
        [this](const Cluster& cluster, const auto& request, const Responder& responder) {
          check_partitioning(book_, request.partitioning_id());
          views_.prepare_here(cluster, request.view());
          responder->reply({});
        },
        &EventLoop::offload_for_peer);
    const auto read = [this](const Cluster& cluster, const auto& request,
                             const Responder& responder) {
      v1::DataReply head;
      head.set_memory_socket(lent_.socket_name());
      responder->reply(serialize(head), read_rows(cluster, request, lent_));
    };
    serve_with_cluster(handlers, rpc::kReadNodeFeature, read);
    serve_with_cluster(handlers, rpc::kReadEdgeFeature, read);
    const auto tell = [](const Cluster& cluster, const auto& request, const Responder& responder) {
      responder->reply({}, answer(cluster, request));
    };
    serve_with_cluster(handlers, rpc::kFindEdges, tell);
    serve_with_cluster(handlers, rpc::kEncodeIds, tell);
    serve_with_cluster(handlers, rpc::kDecodeIds, tell);
    serve_with_cluster(handlers, rpc::kListNodes, tell);
    serve_with_cluster(handlers, rpc::kFindPartitions, tell);
    serve_with_cluster(handlers, rpc::kCountByPartition, tell);
    serve_with_cluster(handlers, rpc::kCountInEdges, tell);
    serve_with_cluster(handlers, rpc::kCheckPairs, tell);
    return handlers;
  }

  rpc::Handlers handlers() {
    rpc::Handlers handlers = hosts_.handlers();
    for (const auto& [method, handler] : reading_handlers())
      handlers[method] = guarded(guard_, handler);
    rpc::serve(handlers, rpc::kDescribe, [this](const auto& request, const Responder& responder) {
      if (!request.check_peers()) return responder->reply(describe());
      answer_later(responder, [this, responder] {
        peers_->check_peers();
        responder->reply(describe());
      });
    });
    rpc::serve(handlers, rpc::kStatus, [this](const auto&, const Responder& responder) {
      loop_.post([this, responder] { responder->reply(serialize(status())); });
    });
    rpc::serve(handlers, rpc::kPullBatch, std::bind_front(&LoaderRegistry::pull, &registry_));
    rpc::serve(handlers, rpc::kCloseLoader,
               [this](const auto& request, const Responder& responder) {
                 registry_.close(request.handle(), responder);
               });
    rpc::serve(handlers, rpc::kClaimLoader,
               [this](const auto& request, const Responder& responder) {
                 responder->hold({}, [claim = registry_.claims().claim_here(request)] {});
               });
    return handlers;
  }

  const std::string id_ = random_hex();
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  rpc::Access access_;
  Address address_;
  std::chrono::milliseconds recovery_timeout_;
  uint32_t restarts_ = 0;
  PartitionBook book_;
  TruncationGuard guard_;
  RowStore store_;
  ResidencyKeeper residency_;
  const Cluster held_;  // Just this server's partitions.
  std::optional<PeerDirectory> peers_;
  ViewStore views_;
  EventLoop loop_;
  LoaderRegistry registry_;
  HostService hosts_;
  tables::ShardCommands::Identity table_identity_;
  UniqueFd ledger_;
  std::optional<tables::TableHost> tables_;
  BlockingCalls blocking_calls_;
  LentMemory lent_;
  TableService table_service_;
  UniqueFd parent_exit_;
  std::vector<EventLoop::Watch> watches_;
  std::optional<rpc::Server> rpc_;
  std::optional<MetricsServer> metrics_;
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
