#include "graphfeed/deploy/host_peers.h"

#include <algorithm>
#include <list>
#include <thread>

#include "graphfeed/common/text.h"
#include "graphfeed/deploy/line_pump.h"
#include "graphfeed/deploy/reporter.h"
#include "graphfeed/deploy/stop_signal.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/methods.h"

namespace graphfeed {
namespace {

constexpr std::chrono::seconds kNoticePeriod{30};
constexpr std::chrono::seconds kAbortPatience{10};

bool any_open(const std::vector<std::unique_ptr<rpc::Call>>& calls) {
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
  if (own.partitioning_id() != other.partitioning_id()) {
    fail(ErrorCode::kDamagedData, "its partitions come from another run of the partitioner");
  }
}

}  // namespace

HostPeers::HostPeers(const v1::Job& job, const std::string& own_address) : job_(job) {
  for (const std::string& address : job.hosts()) {
    channels_.emplace_back(channels_.size() == job.host_rank() ? own_address : address);
  }
}

v1::HostCard HostPeers::meet(const v1::HostCard& own, const InterruptCheck& check) {
  const rpc::CallOptions patient{.timeout = std::chrono::milliseconds(job_.start_timeout_ms()),
                                 .wait_for_server = true};
  std::vector<std::unique_ptr<rpc::Call>> greetings;
  greetings.reserve(channels_.size());
  for (const rpc::Channel& channel : channels_) {
    greetings.push_back(std::make_unique<rpc::Call>(channel, rpc::kGreetHost, "", patient));
  }
  rpc::Call abort(channels_[job_.host_rank()], rpc::kAwaitAbort, "");
  auto notice_at = std::chrono::steady_clock::now() + kNoticePeriod;
  std::vector<v1::HostCard> cards(channels_.size());
  // In order of arrival, so that a refusal is not held up by a host that is slow to start.
  while (any_open(greetings)) {
    check();
    if (abort.answered())
      fail(ErrorCode::kUnavailable, "cannot work with {}",
           parse<v1::Verdict>(abort.wait_for_head()).cause());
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
    if (rank != job_.host_rank())
      watches_[rank] = std::make_unique<rpc::Call>(channels_[rank], rpc::kWatchHost, "");
  }
  return cards.front();
}

std::optional<v1::Verdict> HostPeers::verdict() {
  for (uint32_t rank = 0; rank < watches_.size(); ++rank) {
    if (!watches_[rank] || !watches_[rank]->answered()) continue;
    try {
      // Hanging up is what tells that host it has been heard.
      auto verdict = parse<v1::Verdict>(std::exchange(watches_[rank], nullptr)->wait_for_head());
      if (verdict.status() != 0) return verdict;
    } catch (const Error& error) {
      return make_verdict(1, std::format("{} was lost: {}", host_label(job_, rank), error.what()));
    }
  }
  return any_open(watches_) ? std::nullopt : std::optional(v1::Verdict());
}

void HostPeers::announce(const v1::Verdict& verdict) {
  if (announcement_) return;
  announcement_ = std::make_unique<rpc::Call>(channels_[job_.host_rank()], rpc::kAnnounceVerdict,
                                              serialize(verdict));
}

void abort_job(const v1::Job& job, const v1::Verdict& verdict) {
  v1::AbortRequest request;
  request.set_job(job.name());
  *request.mutable_verdict() = verdict;
  std::list<rpc::Call> calls;
  for (int rank = 0; rank < job.hosts_size(); ++rank) {
    if (std::cmp_equal(rank, job.host_rank())) continue;
    calls.emplace_back(rpc::Channel(job.hosts(rank)), rpc::kAbortJob, serialize(request),
                       rpc::CallOptions{.timeout = kAbortPatience, .wait_for_server = true});
  }
  while (!stop_signal() && !std::ranges::all_of(calls, &rpc::Call::answered))
    std::this_thread::sleep_for(kTick);
}

}  // namespace graphfeed
