#include "graphfeed/server/server.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "graphfeed/common/os/allocator.h"
#include "graphfeed/common/version.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/server/scheduling/loader_registry.h"
#include "graphfeed/server/services/feature_reads.h"
#include "graphfeed/server/services/graph_reads.h"
#include "graphfeed/server/services/host_service.h"
#include "graphfeed/server/services/partition_service.h"
#include "graphfeed/server/services/shard_service.h"
#include "graphfeed/server/services/table_service.h"
#include "graphfeed/server/services/version_choice.h"
#include "graphfeed/server/status/memory_status.h"
#include "graphfeed/server/status/metrics_server.h"
#include "graphfeed/server/status/metrics_text.h"
#include "graphfeed/server/status/process_status.h"
#include "graphfeed/server/versions/lease_keeper.h"

namespace graphfeed {
namespace {

using Responder = std::shared_ptr<rpc::Responder>;

constexpr std::chrono::seconds kReleasePeriod{2};

class Server {
 public:
  explicit Server(const ServerOptions& options)
      : access_(rpc::Access::from_environment()),
        address_(options.validated_address(access_)),
        recovery_timeout_(options.recovery_timeout),
        servers_(options.peers),
        is_open_to_any_path_(!options.supervised && options.file_roots.empty()),
        budget_(options.memory_limits()),
        versions_(options, id_, budget_, [this] { registry_.note_change(); }),
        registry_(loop_, versions_, budget_, options),
        hosts_(loop_, std::bind_front(&TableService::drop_all, &table_service_)),
        table_identity_(table_identity(options)),
        calls_({versions_, budget_, loop_, threads_, address_.to_string()}),
        lent_(loop_),
        table_service_(calls_, lent_, tables_) {
    budget_.set_reclaimer(std::bind_front(&LoaderRegistry::reclaim, &registry_));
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
    try {
      start();
      loop_.run();
    } catch (const std::exception& exception) {
      spdlog::critical("{}", exception.what());
      exit(1);
    }
    exit();
  }

 private:
  tables::ShardCommands::Identity table_identity(const ServerOptions& options) {
    const VersionStore::Version version = versions_.latest();
    const uint32_t count = version->book.manifest().partition_count;
    return {id_,
            options.primary_partitions(version->book.held(), count),
            {options.prepared_table_dir(), &budget_},
            partitioning_in(version->id()),
            count,
            tables::FileRoots(options.file_roots)};
  }

  void start() {
    const VersionStore::Version version = versions_.latest();
    const PartitionBook& book = version->book;
    spdlog::info("serving {} of {} partitions of {} on {}", book.held().size(),
                 book.manifest().partition_count, quote(book.folder()), address());
    if (metrics_) spdlog::info("metrics are at http://{}/metrics", metrics_->address().to_string());
    loop_.repeat(kReleasePeriod, [this] { release_memory_if_idle(); });
    const std::vector<std::string>& peers = version->peers->addresses();
    tables_.emplace(tables::TableHost::Setup{table_identity_, address(), peers, recovery_timeout_},
                    std::move(ledger_));
    leases_.emplace(versions_, book.holds_all() ? std::vector<std::string>() : peers,
                    recovery_timeout_);
    if (is_open_to_any_path_) {
      spdlog::warn(
          "any client can read checkpoints and write files wherever this user can; to confine "
          "them, pass --file-root DIR");
    }
  }

  // Skips destructors: nothing outlives the process, and they would join threads that wait on
  // peers.
  [[noreturn]] void exit(int status = 0) {
    registry_.stop_samplers();
    std::_Exit(status);
  }

  void set_peers(const std::vector<std::string>& addresses) {
    versions_.set_peers(addresses);
    registry_.set_peers(versions_.latest()->peers->addresses());
  }

  // malloc keeps freed memory for later calls. This returns it to the kernel once calls have
  // stopped.
  void release_memory_if_idle() {
    const uint64_t calls = calls_.count();
    const bool is_idle = calls == std::exchange(calls_at_last_look_, calls);
    if (is_idle && calls != std::exchange(calls_at_last_release_, calls))
      calls_.offload(nullptr, release_freed_memory);
  }

  static InterruptCheck while_wanted(const Responder& responder) {
    return [responder] {
      if (responder->abandoned()) refuse("the caller is gone");
    };
  }

  v1::StatusReply status() {
    v1::StatusReply reply;
    reply.set_address(address());
    reply.set_version(kVersion);
    if (metrics_) reply.set_metrics_address(metrics_->address().to_string());
    reply.set_uptime_seconds(Seconds(std::chrono::steady_clock::now() - started_).count());
    const VersionStore::Version version = versions_.latest();
    reply.mutable_partitions()->Assign(version->book.held().begin(), version->book.held().end());
    reply.set_num_partitions(version->book.manifest().partition_count);
    *reply.mutable_process() = process_status(getpid());
    reply.set_server_restarts(restarts_);
    add_memory_status(budget_, reply);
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

  void describe(const v1::DescribeRequest& request, const Responder& responder) {
    v1::DescribeReply reply;
    const VersionStore::Version version =
        choose_version(versions_, request, address_.to_string(), reply, while_wanted(responder));
    const PartitionBook& book = version->book;
    *reply.mutable_schema() = to_message(book.schema());
    reply.set_graph_id(book.manifest().graph_id);
    reply.set_partitioning_id(version->id());
    reply.set_graph_version(book.manifest().version());
    reply.set_pin_path(book.pin_path());
    reply.set_num_partitions(book.manifest().partition_count);
    reply.mutable_partitions()->Assign(book.held().begin(), book.held().end());
    for (uint32_t type = 0; type < book.schema().node_types.size(); ++type) {
      reply.add_dense_ids(book.ids(type).is_dense());
    }
    reply.set_server_id(id_);
    reply.mutable_servers()->Assign(servers_.begin(), servers_.end());
    reply.set_version(kVersion);
    reply.set_memory_socket(lent_.socket_name());
    reply.set_recovery_timeout_ms(recovery_timeout_.count());
    request.hold() ? responder->hold(serialize(reply), [version] {})
                   : responder->reply(serialize(reply));
  }

  rpc::Handlers handlers() {
    serve_partitions(calls_);
    serve_feature_reads(calls_, lent_);
    serve_graph_reads(calls_);
    table_service_.serve();
    serve_shards(calls_, tables_);
    calls_.serve(rpc::kRegisterLoader, Caller::kTrainer,
                 [this](const auto& request, const Served& call) {
                   call->with_cluster([&](const Cluster& cluster) {
                     registry_.add(call->version(), cluster, request, call);
                   });
                 });

    rpc::Handlers handlers = hosts_.handlers();
    handlers.merge(calls_.handlers());
    rpc::serve(handlers, rpc::kDescribe, [this](const auto& request, const Responder& responder) {
      const auto action = [=, this] { describe(request, responder); };
      // These ask the peers, or open a version.
      const bool may_block = request.check_peers() || request.require_all_partitions() ||
                             request.has_newest_after_waiting() || request.list_versions() ||
                             request.has_graph_version();
      may_block ? calls_.offload(responder, action) : action();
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
  const std::vector<std::string> servers_;  // Empty if it is supervised.
  const bool is_open_to_any_path_;
  uint32_t restarts_ = 0;
  uint64_t calls_at_last_look_ = 0;
  uint64_t calls_at_last_release_ = 0;
  MemoryBudget budget_;
  VersionStore versions_;
  EventLoop loop_;
  LoaderRegistry registry_;
  HostService hosts_;
  tables::ShardCommands::Identity table_identity_;
  UniqueFd ledger_;
  std::optional<tables::TableHost> tables_;
  CallThreads threads_;
  CallDispatcher calls_;
  LentMemory lent_;
  TableService table_service_;
  std::optional<LeaseKeeper> leases_;
  UniqueFd parent_exit_;
  std::vector<EventLoop::Watch> watches_;
  std::optional<rpc::Server> rpc_;
  std::optional<MetricsServer> metrics_;
};

}  // namespace

void serve(const ServerOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();  // Each open loader takes one.
  // Each of malloc's arenas may keep this much, outside the budget.
  keep_freed_memory(static_cast<int>(
      std::clamp<uint64_t>(options.memory_limits().total / 64, 4 * kMiB, 128 * kMiB)));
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
