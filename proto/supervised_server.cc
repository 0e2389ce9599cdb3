#include "graphfeed/proto/supervised_server.h"

#include <sys/mman.h>

#include <filesystem>

#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/os/programs.h"
#include "graphfeed/proto/convert.h"

namespace graphfeed {
namespace {

// Starting reads only manifests, but they may be on a slow network file system.
constexpr std::chrono::seconds kStartTimeout{120};
constexpr std::chrono::seconds kExitGrace{5};
// The cause of a failed start, such as a port in use, may be temporary.
constexpr std::chrono::milliseconds kPauseAfterFailedStart{500};

std::string seconds(const char* option, std::chrono::milliseconds timeout) {
  if (timeout < kShortestTimeout || timeout > kLongestTimeout) {
    refuse("{} is {} s (valid: {} to {})", option, Seconds(timeout).count(),
           Seconds(kShortestTimeout).count(), Seconds(kLongestTimeout).count());
  }
  return std::format("{}", Seconds(timeout).count());
}

}  // namespace

SupervisedServer::SupervisedServer(Setup setup)
    : setup_(std::move(setup)),
      program_(find_program("graphfeed")),
      ledger_(memfd_create("graphfeed-ledger", MFD_CLOEXEC)) {
  if (!ledger_) fail_errno("cannot create a server's ledger");
  if (setup_.options.max_restarts < 0)
    refuse("max_restarts is {} (valid: 0 or more)", setup_.options.max_restarts);
  // The working folder may have changed by the time of a restart.
  setup_.folder = absolute_or_url(setup_.folder);
  if (std::string& tables = setup_.options.table_dir; !tables.empty())
    tables = std::filesystem::absolute(tables);
  start();
}

void SupervisedServer::start() {
  const OpenOptions& options = setup_.options;
  std::vector<std::string> command{
      program_,
      "serve",
      "--supervised",
      "--share",
      std::to_string(setup_.position),
      std::to_string(options.servers),
      "--listen=" + setup_.listen.to_string(),
      "--num-samplers=" + std::to_string(options.num_samplers),
      "--cache-memory=" + std::to_string(options.cache_memory),
      "--recovery-timeout=" + seconds("recovery_timeout", options.recovery_timeout),
      "--sampler-timeout=" + seconds("sampler_timeout", options.sampler_timeout)};
  if (options.memory) command.push_back("--memory=" + std::to_string(*options.memory));
  if (options.ring_memory)
    command.push_back("--ring-memory=" + std::to_string(*options.ring_memory));
  if (options.feature_memory)
    command.push_back("--feature-memory=" + std::to_string(*options.feature_memory));
  if (!options.table_dir.empty()) command.push_back("--table-dir=" + options.table_dir);
  // A restart skips verification: trainers are waiting, and the files were verified at first start.
  if (options.verify && introduction_.restarts() == 0) command.emplace_back("--verify");
  if (options.version || introduction_.restarts() > 0) command.emplace_back("--may-start-behind");
  command.insert(command.end(), setup_.more_arguments.begin(), setup_.more_arguments.end());
  command.insert(command.end(), {"--", setup_.folder});
  process_.emplace(command, setup_.spawn_options());
  starting_since_ = Clock::now();
}

const Address& SupervisedServer::wait_until_up(const InterruptCheck& check) {
  while (!process_->socket().wait_readable(kInterruptPeriod)) {
    check();
    if (!setup_.options.verify && Clock::now() > *starting_since_ + kStartTimeout)
      fail(ErrorCode::kUnavailable, "a server did not start within {} s", kStartTimeout.count());
  }
  const auto message = process_->socket().receive();
  if (!message)
    fail(ErrorCode::kUnavailable, "a server {} as it started", process_->stop(kExitGrace).text());
  const auto report = parse<v1::ServerStarted>(message->bytes);
  if (report.has_failure()) throw from_message(report.failure());
  setup_.listen.port = Address::parse(report.address()).port;
  starting_since_.reset();
  return setup_.listen;
}

void SupervisedServer::introduce(const v1::ServerPeers& peers) {
  introduction_ = peers;
  process_->socket().send(serialize(introduction_), ledger_);
}

void SupervisedServer::finish_restart() {
  const auto message = process_->socket().receive();
  if (!message) return;
  const auto report = parse<v1::ServerStarted>(message->bytes);
  if (report.has_failure()) {
    cause_ = "could not start: " + report.failure().message();
    return;
  }
  process_->socket().send(serialize(introduction_), ledger_);
  starting_since_.reset();
}

void SupervisedServer::kill_if_hung() {
  const Clock::time_point now = Clock::now();
  stopped_since_ =
      process_->is_stopped() ? std::optional(stopped_since_.value_or(now)) : std::nullopt;
  const auto limit = std::min(kStoppedTimeout, setup_.options.recovery_timeout / 2);
  if (stopped_since_ && now > *stopped_since_ + limit) {
    cause_ = std::format("was stopped for {} s, and so was killed", Seconds(limit).count());
  } else if (starting_since_ && now > *starting_since_ + kStartTimeout) {
    cause_ = std::format("did not start within {} s", kStartTimeout.count());
  } else {
    return;
  }
  process_->kill();
}

void SupervisedServer::note_death() {
  const std::string ending = process_->stop({}).text();
  const bool could_not_start = starting_since_ && cause_;
  const std::string news = std::format("the server at {} {}", setup_.listen.to_string(),
                                       std::exchange(cause_, std::nullopt).value_or(ending));
  const uint32_t restarts = introduction_.restarts();
  if (restarts >= setup_.options.max_restarts)
    fail(ErrorCode::kUnavailable, "{}, and has used all of its {} restarts", news, restarts);
  introduction_.set_restarts(restarts + 1);
  setup_.log(std::format("{}; restart {} of {}", news, restarts + 1, setup_.options.max_restarts));
  restart_at_ = Clock::now() + kPauseAfterFailedStart * (could_not_start ? 1 : 0);
}

void SupervisedServer::tend() {
  if (failure_) throw Error(*failure_);
  try {
    if (!restart_at_) {
      // Checked first, so that everything that the server sent before it exited can be read below.
      const bool ended = process_->has_exited();
      if (starting_since_ && process_->socket().wait_readable({})) finish_restart();
      ended ? note_death() : kill_if_hung();
    }
    if (!restart_at_ || Clock::now() < *restart_at_) return;
    restart_at_.reset();
    stopped_since_.reset();
    start();
  } catch (const std::exception& exception) {
    throw Error(*(failure_ = as_error(exception)));
  }
}

}  // namespace graphfeed
