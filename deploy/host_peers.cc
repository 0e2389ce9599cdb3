#include "graphfeed/deploy/host_peers.h"

#include <algorithm>
#include <list>
#include <thread>

#include "graphfeed/common/text.h"
#include "graphfeed/deploy/line_pump.h"
#include "graphfeed/deploy/reporter.h"
#include "graphfeed/deploy/stop_signal.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/host_progress.h"
#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed {
namespace {

constexpr std::chrono::seconds kNoticePeriod{30};
constexpr std::chrono::seconds kAbortPatience{10};

template <typename Call>
bool any_open(const std::vector<std::unique_ptr<Call>>& calls) {
  return std::ranges::any_of(calls, [](const auto& call) { return call != nullptr; });
}

void check_agreement(const v1::HostCard& own, const v1::HostCard& other, uint32_t expected_rank) {
  const auto same = [](const char* what, const auto& ours, const auto& theirs) {
    if (ours != theirs) refuse("its {} is {}, and here it is {}", what, theirs, ours);
  };
  same("Graphfeed version", quote(own.version()), quote(other.version()));
  same("job", quote(own.job()), quote(other.job()));
  same("number of hosts", own.host_count(), other.host_count());
  same("position in the list of hosts", expected_rank, other.host_rank());
  same("number of trainers", own.trainers(), other.trainers());
  same("--restart-trainers", own.trainer_restarts(), other.trainer_restarts());
  if (own.partitioning_id() != other.partitioning_id()) {
    fail(ErrorCode::kDamagedData, "its partitions come from another run of the partitioner");
  }
}

}  // namespace

HostPeers::HostPeers(const v1::Job& job, const std::string& own_address)
    : job_(job), progress_(job.hosts_size()), followings_(job.hosts_size()) {
  for (const std::string& address : job.hosts()) {
    channels_.emplace_back(channels_.size() == job.host_rank() ? own_address : address,
                           rpc::Access::from_environment(),
                           std::chrono::milliseconds(job.recovery_timeout_ms()));
  }
  inbox_ = stand(job.host_rank(), rpc::kAwaitAbort);
}

template <typename Request, typename Reply>
std::unique_ptr<StandingCall> HostPeers::stand(uint32_t rank, rpc::Method<Request, Reply> method,
                                               const Request& request) const {
  return std::make_unique<StandingCall>(channels_[rank], method.path, serialize(request),
                                        std::chrono::milliseconds(job_.recovery_timeout_ms()));
}

std::optional<v1::Verdict> HostPeers::pushed_verdict() {
  const std::optional<std::string> head = inbox_->poll();
  return head ? std::optional(parse<v1::Verdict>(*head)) : std::nullopt;
}

v1::HostCard HostPeers::meet(const v1::HostCard& own, const InterruptCheck& check) {
  const rpc::CallOptions patient{.timeout = std::chrono::milliseconds(job_.start_timeout_ms()),
                                 .wait_for_server = true};
  std::vector<std::unique_ptr<rpc::Call>> greetings;
  greetings.reserve(channels_.size());
  for (const rpc::Channel& channel : channels_) {
    greetings.push_back(
        std::make_unique<rpc::Call>(channel, rpc::kGreetHost, v1::DescribeRequest(), patient));
  }
  auto notice_at = std::chrono::steady_clock::now() + kNoticePeriod;
  std::vector<v1::HostCard> cards(channels_.size());
  // In order of arrival, so that a refusal is not held up by a host that is slow to start.
  while (any_open(greetings)) {
    check();
    if (const auto verdict = pushed_verdict())
      fail(ErrorCode::kUnavailable, "cannot work with {}", verdict->cause());
    if (std::chrono::steady_clock::now() > notice_at) {
      notice_at += kNoticePeriod;
      const auto absent =
          std::ranges::find_if(greetings, [](const auto& call) { return call != nullptr; });
      say("still waiting for " + host_label(job_, absent - greetings.begin()));
    }
    for (uint32_t rank = 0; rank < greetings.size(); ++rank) {
      if (!greetings[rank] || !greetings[rank]->answered()) continue;
      within("cannot work with " + host_label(job_, rank), [&] {
        cards[rank] = parse<v1::HostCard>(std::exchange(greetings[rank], nullptr)->wait_for_head());
        check_agreement(own, cards[rank], rank);
      });
    }
  }
  watches_.resize(channels_.size());
  for (uint32_t rank = 0; rank < channels_.size(); ++rank) {
    if (rank != job_.host_rank()) watches_[rank] = stand(rank, rpc::kWatchHost);
  }
  return cards.front();
}

std::optional<v1::Verdict> HostPeers::verdict() {
  uint32_t rank = job_.host_rank();
  try {
    announcement_heard_ = announcement_ && announcement_->poll();
    if (auto verdict = pushed_verdict()) return verdict;
    if (publication_) publication_->poll();
    for (rank = 0; rank < watches_.size(); ++rank) {
      if (watches_[rank] && job_.trainer_restarts() > 0) follow(rank);
      const auto head = watches_[rank] ? watches_[rank]->poll() : std::nullopt;
      if (!head) continue;
      acknowledge(rank);
      auto verdict = parse<v1::Verdict>(*head);
      if (verdict.status() == 0) continue;
      failed_elsewhere_ = true;
      return verdict;
    }
  } catch (const Error& error) {
    return make_verdict(1, std::format("{} was lost: {}", host_label(job_, rank), error.what()));
  }
  return any_open(watches_) ? std::nullopt : std::optional(v1::Verdict());
}

void HostPeers::follow(uint32_t rank) {
  std::unique_ptr<StandingCall>& call = followings_[rank];
  const std::optional<std::string> head = call ? call->poll() : std::nullopt;
  if (head) progress_[rank] = parse<v1::HostProgress>(*head);
  // The call's channel is the newer one, if there has been an outage.
  if (call) channels_[rank] = call->channel();
  if (head || !call) call = stand(rank, rpc::kAwaitProgress, progress_[rank]);
}

void HostPeers::publish(const v1::HostProgress& progress) {
  const uint32_t own = job_.host_rank();
  if (publication_) channels_[own] = publication_->channel();
  publication_ = stand(own, rpc::kPublishProgress, progress_[own] = progress);
}

bool HostPeers::all_have_reached(const v1::HostProgress& goal) const {
  return std::ranges::none_of(progress_, [&](const auto& each) { return is_further(goal, each); });
}

bool HostPeers::all_are_done(uint32_t attempt) const {
  for (uint32_t rank = 0; rank < progress_.size(); ++rank) {
    const bool has_finished = rank != job_.host_rank() && !watches_[rank];
    const v1::HostProgress& other = progress_[rank];
    if (!has_finished && (other.attempt() != attempt || other.stage() != v1::HostProgress::DONE))
      return false;
  }
  return true;
}

std::optional<v1::Verdict> HostPeers::failure_in(uint32_t attempt) const {
  for (const v1::HostProgress& each : progress_) {
    if (each.attempt() == attempt && each.has_failure()) return each.failure();
  }
  return std::nullopt;
}

std::unique_ptr<StandingCall> HostPeers::drop_all_tables() const {
  return stand(job_.host_rank(), rpc::kDropAllTables);
}

void HostPeers::acknowledge(uint32_t rank) {
  v1::HostCard own;
  own.set_host_rank(job_.host_rank());
  acknowledgements_.emplace_back(std::exchange(watches_[rank], nullptr)->channel(),
                                 rpc::kAcknowledgeVerdict, own);
}

bool HostPeers::all_heard() const {
  return (announcement_heard_ || failed_elsewhere_) &&
         std::ranges::all_of(acknowledgements_, &rpc::Call::answered);
}

void HostPeers::announce(const v1::Verdict& verdict) {
  if (!announcement_) announcement_ = stand(job_.host_rank(), rpc::kAnnounceVerdict, verdict);
}

void end_job(const v1::Job& job, const v1::Verdict& verdict) {
  v1::AbortRequest request;
  request.set_job(job.name());
  *request.mutable_verdict() = verdict;
  std::list<rpc::Call> calls;
  for (int rank = 0; rank < job.hosts_size(); ++rank) {
    if (std::cmp_equal(rank, job.host_rank())) continue;
    calls.emplace_back(rpc::Channel(job.hosts(rank)), rpc::kAbortJob, request,
                       rpc::CallOptions{.timeout = kAbortPatience, .wait_for_server = true});
  }
  while (!stop_signal() && !std::ranges::all_of(calls, &rpc::Call::answered))
    std::this_thread::sleep_for(kTick);
}

}  // namespace graphfeed
