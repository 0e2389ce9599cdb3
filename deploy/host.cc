#include "graphfeed/deploy/host.h"

#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>

#include "graphfeed/common/text.h"
#include "graphfeed/common/version.h"
#include "graphfeed/deploy/guard.h"
#include "graphfeed/deploy/host_peers.h"
#include "graphfeed/deploy/lifeline.h"
#include "graphfeed/deploy/restarts.h"
#include "graphfeed/deploy/stop_signal.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/rpc/network.h"
#include "graphfeed/proto/supervised_server.h"

namespace graphfeed {
namespace {

// How long a finished host keeps its server up, so that the other hosts can get its verdict.
constexpr std::chrono::seconds kFarewell{2};

void enter_job(const v1::Job& job) {
  if (job.version() != kVersion) {
    refuse("it has Graphfeed {}, and the launcher has {}", kVersion, quote(job.version()));
  }
  if (chdir(job.workspace().c_str()) != 0)
    fail_errno("cannot enter the workspace {}", quote(job.workspace()));
  setenv("PWD", job.workspace().c_str(), 1);
  if (!job.path().empty()) {
    const char* own = std::getenv("PATH");
    setenv("PATH", (own && own != job.path() ? job.path() + ":" + own : job.path()).c_str(), 1);
  }
  for (const std::string& setting : job.environment()) {
    const size_t equals = setting.find('=');
    setenv(setting.substr(0, equals).c_str(), setting.substr(equals + 1).c_str(), 1);
  }
}

SupervisedServer::Setup server_setup(const v1::Job& job, const Address& address) {
  SupervisedServer::Setup setup{
      job.folder(),
      listen_address(address),
      {.num_samplers = std::max(job.samplers(), 1U),
       .servers = job.hosts_size(),
       .cache_memory = job.cache_memory(),
       .recovery_timeout = std::chrono::milliseconds(job.recovery_timeout_ms()),
       .sampler_timeout = std::chrono::milliseconds(job.sampler_timeout_ms()),
       .max_restarts = job.max_restarts(),
       .verify = job.verify(),
       .table_dir = job.table_dir()},
      job.host_rank(),
      {"--replicas=" + std::to_string(job.replicas())}};
  if (job.has_memory()) setup.options.memory = job.memory();
  for (const std::string& root : job.file_roots())
    setup.more_arguments.push_back("--file-root=" + root);
  if (job.has_ring_memory()) setup.options.ring_memory = job.ring_memory();
  if (job.has_feature_memory()) setup.options.feature_memory = job.feature_memory();
  if (job.insecure()) setup.more_arguments.emplace_back("--insecure");
  if (job.has_metrics_port()) {
    const Address metrics{setup.listen.host, static_cast<uint16_t>(job.metrics_port())};
    setup.more_arguments.push_back("--metrics-listen=" + metrics.to_string());
  }
  return setup;
}

class Host {
 public:
  Host(const v1::Job& job, Reporter& reporter) : job_(job), reporter_(reporter) {}

  int run() {
    v1::Verdict verdict;
    try {
      start();
      verdict = supervise();
    } catch (const std::exception& exception) {
      verdict =
          make_verdict(stop_signal() ? 128 + stop_signal() : 1,
                       host_label(job_, job_.host_rank()) + ": " + as_error(exception).what());
    }
    pump_.drain();
    if (verdict.status() != 0) reporter_.failure(verdict);
    finish(verdict);
    return verdict.status();
  }

 private:
  void tick() {
    pump_.pump(kTick);
    if (stop_signal())
      fail(ErrorCode::kUnavailable, "stopped by a signal ({})", strsignal(stop_signal()));
  }

  v1::HostCard make_card(const Address& address) const {
    v1::HostCard card;
    card.set_version(job_.version());
    card.set_job(job_.name());
    card.set_host_rank(job_.host_rank());
    card.set_host_count(job_.hosts_size());
    card.set_trainers(job_.trainers());
    card.set_partitioning_id(partitioning_in(read_manifest(job_.folder()).partitioning_id));
    card.set_trainer_restarts(job_.trainer_restarts());
    if (job_.host_rank() == 0) card.set_master_port(choose_master_port(address));
    return card;
  }

  uint32_t choose_master_port(const Address& address) const {
    // PyTorch's store listens on every interface.
    return find_free_port({address.is_loopback() ? address.host : "0.0.0.0",
                           static_cast<uint16_t>(job_.master_port())});
  }

  void start() {
    enter_job(job_);
    Address address = Address::parse(job_.hosts(static_cast<int>(job_.host_rank())));
    v1::ServerPeers introduction;
    *introduction.mutable_card() = make_card(address);
    *introduction.mutable_addresses() = job_.hosts();

    const auto on_line = [this](std::string_view line) {
      reporter_.line("server", Stream::kErrors, line);
    };
    SupervisedServer::Setup setup = server_setup(job_, address);
    setup.log = on_line;
    setup.spawn_options = [this, on_line] {
      return SpawnOptions{.output = pump_.add_pipe(on_line), .errors = pump_.add_pipe(on_line)};
    };
    address.port = server_.emplace(std::move(setup)).wait_until_up([this] { tick(); }).port;
    server_->introduce(introduction);
    reporter_.server_ready();

    peers_.emplace(job_, address.to_string());
    const v1::HostCard first = peers_->meet(introduction.card(), [this] {
      tick();
      server_->tend();
    });
    trainers_.emplace(RestartingTrainers::Setup{
        job_, address.to_string(), first.master_port(),
        [this, address] { return choose_master_port(address); }, *peers_, pump_, reporter_});
  }

  v1::Verdict supervise() {
    for (;; tick()) {
      server_->tend();
      const std::optional<v1::Verdict> own = trainers_->advance();
      if (own && own->status() != 0) return *own;
      // This host's server stays up, since other hosts' trainers may still need its partitions.
      if (own) peers_->announce(*own);
      const std::optional<v1::Verdict> others = peers_->verdict();
      if (others && (others->status() != 0 || own)) return *others;
    }
  }

  void finish(const v1::Verdict& verdict) {
    if (trainers_) trainers_->ask_to_stop(verdict.status() == 128 + SIGINT);
    const bool can_be_watched = peers_ && !server_->is_lost();
    if (can_be_watched) peers_->announce(verdict);

    // A host that failed in meet() waits too, so that the other hosts find the same mismatch.
    const auto deadline = std::chrono::steady_clock::now() + kFarewell;
    while (can_be_watched && !peers_->all_heard() && std::chrono::steady_clock::now() < deadline) {
      peers_->verdict();
      pump_.pump(kTick);
    }
    // Otherwise a host that was briefly cut off would report a successful job as a lost host.
    const bool must_tell =
        verdict.status() == 0 ? !peers_->all_heard() : !can_be_watched && !reporter_.has_launcher();
    if (must_tell) end_job(job_, verdict);
    trainers_.reset();
    if (server_) server_->stop(kFarewell);
    pump_.drain();
  }

  const v1::Job& job_;
  Reporter& reporter_;
  LinePump pump_;
  std::optional<SupervisedServer> server_;
  std::optional<HostPeers> peers_;
  std::optional<RestartingTrainers> trainers_;
};

}  // namespace

int run_host(const v1::Job& job, Reporter& reporter) {
  catch_stop_signals(time_to_stop(job) + 2 * kFarewell);
  if (reporter.has_launcher()) watch_lifeline(std::chrono::milliseconds(job.recovery_timeout_ms()));
  return Host(job, reporter).run();
}

int run_launched_host() {
  std::string line;
  v1::Job job;
  if (!std::getline(std::cin, line) || !from_line(line, job) ||
      std::cmp_greater_equal(job.host_rank(), job.hosts_size())) {
    refuse("no job came from the launcher");
  }
  Reporter reporter = Reporter::to_launcher();
  return run_host(job, reporter);
}

}  // namespace graphfeed
