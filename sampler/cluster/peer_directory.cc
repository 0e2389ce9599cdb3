#include "graphfeed/sampler/cluster/peer_directory.h"

#include <algorithm>
#include <map>

#include "graphfeed/common/text.h"
#include "graphfeed/common/version.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/rows/row_store.h"

namespace graphfeed {

// The peers that have answered so far.
class PeerDirectory::Census {
 public:
  explicit Census(const PeerDirectory& directory, bool lists_versions = false)
      : directory_(directory), covered_(directory.book_.manifest().partition_count) {
    request_.set_list_versions(lists_versions);
    for (const uint32_t part : directory.book_.held()) covered_[part] = true;
  }

  // Asks the peers that have not answered, each on a new connection.
  void ask(std::chrono::milliseconds patience, const InterruptCheck& check) {
    std::map<size_t, std::pair<rpc::Channel, std::unique_ptr<rpc::Call>>> calls;
    for (size_t i = 0; i < directory_.addresses_.size(); ++i) {
      if (peers_.contains(i)) continue;
      const rpc::Channel channel(directory_.addresses_[i], rpc::Access::from_environment(),
                                 directory_.recovery_timeout_);
      calls.try_emplace(i, channel,
                        std::make_unique<rpc::Call>(channel, rpc::kDescribe, request_,
                                                    rpc::CallOptions{.timeout = patience}));
    }
    silence_.reset();
    for (const auto& [position, call] : calls) {
      try {
        add(position, call.first, parse<v1::DescribeReply>(call.second->wait(check)));
      } catch (const Error& error) {
        if (!error.connection_failed()) throw;
        if (!silence_) silence_ = error;
      }
    }
  }

  // The error of the first peer that did not answer.
  const std::optional<Error>& silence() const { return silence_; }

  std::optional<uint32_t> missing_partition() const {
    const auto missing = std::find(covered_.begin(), covered_.end(), false);
    return missing == covered_.end() ? std::nullopt : std::optional(missing - covered_.begin());
  }

  std::vector<Cluster::Peer> peers() const {
    std::vector<Cluster::Peer> listed;
    listed.reserve(peers_.size());
    for (const auto& [position, peer] : peers_) listed.push_back(peer);
    return listed;
  }

  const std::vector<v1::DescribeReply>& replies() const { return replies_; }

 private:
  void add(size_t position, const rpc::Channel& channel, const v1::DescribeReply& reply) {
    // A server of an older release would ignore options that it does not know, and draw other
    // edges.
    if (reply.version() != kVersion) {
      refuse(
          "the server at {} has Graphfeed {}, and this one has {}; install the same release on "
          "every host",
          channel.address(), quote(reply.version().empty() ? "0.1.0" : reply.version()), kVersion);
    }
    const std::string own = partitioning_in(directory_.book_.manifest().partitioning_id);
    if (partitioning_in(reply.partitioning_id()) != own) {
      fail(
          ErrorCode::kDamagedData,
          "the server at {} holds partitions from another run of the partitioner ({}, and here {})",
          channel.address(), quote(partitioning_in(reply.partitioning_id())), quote(own));
    }
    if (request_.list_versions()) replies_.push_back(reply);
    for (const uint32_t part : reply.partitions()) covered_.at(part) = true;
    peers_.try_emplace(position, channel,
                       std::vector(reply.partitions().begin(), reply.partitions().end()),
                       reply.server_id() == directory_.server_id_);
  }

  const PeerDirectory& directory_;
  v1::DescribeRequest request_;
  std::vector<v1::DescribeReply> replies_;
  std::vector<bool> covered_;
  std::map<size_t, Cluster::Peer> peers_;  // By position in the list.
  std::optional<Error> silence_;
};

PeerDirectory::PeerDirectory(const RowStore& store, std::vector<std::string> addresses,
                             std::chrono::milliseconds recovery_timeout, std::string server_id)
    : store_(store),
      book_(store.book()),
      addresses_(book_.holds_all() && addresses.size() == 1 ? std::vector<std::string>()
                                                            : std::move(addresses)),
      recovery_timeout_(recovery_timeout),
      server_id_(std::move(server_id)) {}

std::shared_ptr<const Cluster> PeerDirectory::current() {
  const std::lock_guard lock(mutex_);
  return expiry_ && rpc::Outage::Clock::now() > *expiry_ ? nullptr : cluster_;
}

std::shared_ptr<const Cluster> PeerDirectory::adopt(const Census& census) {
  const std::lock_guard lock(mutex_);
  expiry_.reset();
  if (census.silence()) expiry_ = rpc::Outage::Clock::now() + recovery_timeout_;
  return cluster_ = std::make_shared<Cluster>(book_, census.peers(), &store_);
}

// Keeps asking until every partition has a holder.
void PeerDirectory::complete(Census& census, rpc::Outage& outage,
                             const InterruptCheck& check) const {
  for (;;) {
    census.ask(outage.patience(), check);
    const std::optional<uint32_t> missing = census.missing_partition();
    if (!missing) return;
    if (!census.silence()) {
      fail(ErrorCode::kUnavailable, "no server holds partition {} (other servers asked: {})",
           *missing, join(addresses_));
    }
    outage.pause_after(
        census.silence()->within(std::format("partition {} is out of reach", *missing)), check);
  }
}

void PeerDirectory::check_peers(bool needs_all) {
  Census census(*this);
  census.ask(rpc::Outage(recovery_timeout_).patience(), never_interrupt);
  if (const auto missing = census.missing_partition(); missing && needs_all)
    fail(ErrorCode::kUnavailable, "no server that answers holds partition {}", *missing);
  if (!current() && !census.missing_partition()) adopt(census);
}

std::vector<v1::DescribeReply> PeerDirectory::list_versions(bool waits,
                                                            const InterruptCheck& check) {
  constexpr std::chrono::seconds kShortPatience{3};
  Census census(*this, true);
  rpc::Outage outage(recovery_timeout_);
  waits ? complete(census, outage, check) : census.ask(kShortPatience, check);
  return census.replies();
}

void PeerDirectory::run(const Action& action, const InterruptCheck& while_waiting) {
  rpc::Outage outage(recovery_timeout_);
  for (bool is_retry = false;; is_retry = true) {
    std::shared_ptr<const Cluster> cluster = current();
    if (!cluster) {
      Census census(*this);
      complete(census, outage, while_waiting);
      cluster = adopt(census);
    }
    try {
      return action(cluster, is_retry);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnavailable || addresses_.empty()) throw;
      if (const std::lock_guard lock(mutex_); cluster_ == cluster) cluster_ = nullptr;
      outage.pause_after(error, while_waiting);
    }
  }
}

}  // namespace graphfeed
