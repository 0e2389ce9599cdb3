#include "graphfeed/server/peer_directory.h"

#include <list>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/methods.h"

namespace graphfeed {
namespace {

// Servers started by hand come up at different times.
constexpr std::chrono::seconds kPeerPatience{20};

}  // namespace

void PeerDirectory::set_addresses(std::vector<std::string> addresses) {
  const std::lock_guard lock(mutex_);
  addresses_ = std::move(addresses);
}

const Cluster& PeerDirectory::cluster() {
  const std::lock_guard lock(mutex_);
  if (!cluster_) cluster_.emplace(book_, ask_peers());
  return *cluster_;
}

std::vector<std::string> PeerDirectory::ask_peers() const {
  const Manifest& manifest = book_.manifest();
  std::vector<std::string> holders(manifest.partition_count);
  if (book_.holds_all()) return holders;

  std::list<rpc::Call> calls;
  for (const std::string& address : addresses_) {
    calls.emplace_back(rpc::Channel(address), rpc::kDescribe, "",
                       rpc::CallOptions{.timeout = kPeerPatience, .wait_for_server = true});
  }
  auto call = calls.begin();
  for (const std::string& address : addresses_) {
    const auto peer = parse<v1::DescribeReply>((call++)->wait());
    if (peer.partitioning_id() != manifest.partitioning_id) {
      fail(
          ErrorCode::kDamagedData,
          "the server at {} holds partitions from another run of the partitioner ({}, and here {})",
          address, quote(peer.partitioning_id()), quote(manifest.partitioning_id));
    }
    for (const uint32_t part : peer.partitions()) {
      if (holders.at(part).empty() && !book_.holds(part)) holders[part] = address;
    }
  }
  for (uint32_t part = 0; part < holders.size(); ++part) {
    if (book_.holds(part) || !holders[part].empty()) continue;
    fail(ErrorCode::kUnavailable, "no server holds partition {} (other servers asked: {})", part,
         join(addresses_));
  }
  return holders;
}

}  // namespace graphfeed
