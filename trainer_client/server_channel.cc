#include "graphfeed/trainer_client/server_channel.h"

#include <algorithm>
#include <cstdio>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/proto/rpc/outage.h"

namespace graphfeed::client {
namespace {

constexpr std::chrono::seconds kPeerCheckTimeout{3};

}  // namespace

ServerChannel::ServerChannel(const std::string& address, const rpc::Access& access,
                             std::chrono::milliseconds timeout,
                             std::unique_ptr<PrivateServers> servers, const InterruptCheck& check)
    : servers_(std::move(servers)), channel_(address, access) {
  description_ = rpc::ask_first(channel_, rpc::kDescribe, v1::DescribeRequest(), check,
                                {.timeout = timeout, .wait_for_server = true});
  // Later releases name themselves, and refuse any option that they do not know.
  if (description_.version().empty()) {
    refuse(
        "the server at {} has Graphfeed 0.1.0, which would ignore this release's options; "
        "upgrade it",
        address);
  }
  const std::chrono::milliseconds recovery_timeout(description_.recovery_timeout_ms());
  if (ping_period(recovery_timeout) != ping_period(kDefaultRecoveryTimeout))
    channel_ = rpc::Channel(address, channel_.access(), recovery_timeout);
  if (!servers_) check_peers(check);
}

// A server that is too busy to answer will make the same check before it serves a loader.
void ServerChannel::check_peers(const InterruptCheck& check) {
  v1::DescribeRequest request;
  request.set_check_peers(true);
  try {
    rpc::Call(channel_, rpc::kDescribe, request, {.timeout = kPeerCheckTimeout}).wait(check);
  } catch (const Error& error) {
    if (!error.connection_failed()) throw;
  }
}

rpc::Channel ServerChannel::channel() {
  const std::lock_guard lock(mutex_);
  return channel_;
}

void ServerChannel::persist(const Action& action, const InterruptCheck& check) {
  const InterruptCheck worth_waiting = [&] {
    check();
    if (closed_) refuse("the graph is closed");
    if (servers_) servers_->check();
  };
  const std::chrono::milliseconds timeout(description_.recovery_timeout_ms());
  for (rpc::Outage outage(timeout);;) {
    const rpc::Channel tried = channel();
    try {
      return action(tried, worth_waiting);
    } catch (const Error& error) {
      if (!error.connection_failed()) throw;
      if (outage.is_over() && move_from(tried, worth_waiting)) {
        outage = rpc::Outage(timeout);
        continue;
      }
      outage.pause_after(error, worth_waiting);
    }
    const std::lock_guard lock(mutex_);
    if (channel_ == tried) channel_ = tried.renewed();
  }
}

// Each trainer starts with the server after its own, so that those of different hosts spread out.
bool ServerChannel::move_from(const rpc::Channel& lost, const InterruptCheck& check) {
  if (address() != lost.address()) return true;
  std::vector<std::string> others(description_.servers().begin(), description_.servers().end());
  std::ranges::rotate(others, std::ranges::find(others, lost.address()));
  std::erase(others, lost.address());
  v1::DescribeRequest request;
  request.set_require_all_partitions(true);
  for (const std::string& other : others) {
    const rpc::Channel next(other, lost.access(),
                            std::chrono::milliseconds(description_.recovery_timeout_ms()));
    try {
      rpc::ask(next, rpc::kDescribe, request, check, {.timeout = kPeerCheckTimeout});
    } catch (const Error& error) {
      check();
      // The other servers would give the same answer.
      if (!error.connection_failed()) return false;
      continue;
    }
    const std::lock_guard lock(mutex_);
    if (channel_.address() != lost.address()) return true;
    std::fprintf(stderr, "graphfeed: the server at %s is gone; going on with the one at %s\n",
                 lost.address().c_str(), next.address().c_str());
    channel_ = next;
    return true;
  }
  return false;
}

void ServerChannel::close() {
  closed_ = true;
  if (servers_) servers_->stop();
}

}  // namespace graphfeed::client
