#include "graphfeed/sampler/cluster/cluster.h"

#include <unistd.h>

#include <algorithm>

#include "graphfeed/sampler/rows/row_store.h"

namespace graphfeed {

Cluster::Cluster(const PartitionBook& book, const std::vector<Peer>& peers, const RowStore* store)
    : book_(book), store_(store), holders_(book.manifest().partition_count, kLocal) {
  std::vector<std::vector<const Peer*>> copies(holders_.size());
  for (const Peer& peer : peers) {
    for (const uint32_t part : peer.partitions) copies.at(part).push_back(&peer);
  }
  if (!copies[0].empty() && !copies[0][0]->is_this_process) referee_ = copies[0][0]->channel;

  for (uint32_t part = 0; part < holders_.size(); ++part) {
    if (book.holds(part)) continue;
    if (copies[part].empty()) fail(ErrorCode::kInternal, "partition {} has no holder", part);
    // Choosing by process ID spreads a cluster's samplers over the replicas.
    const rpc::Channel& channel = copies[part][getpid() % copies[part].size()]->channel;
    const auto known = std::ranges::find(channels_, channel);
    holders_[part] = known - channels_.begin() + 1;
    if (known == channels_.end()) channels_.push_back(channel);
  }
}

Cluster Cluster::without_peers(const PartitionBook& book, const RowStore* store) {
  std::vector<uint32_t> holders(book.manifest().partition_count, kLocal + 1);
  for (const uint32_t part : book.held()) holders[part] = kLocal;
  return {std::move(holders), book, store};
}

const Residency* Cluster::residency() const { return store_ ? store_->residency() : nullptr; }

bool Cluster::has_edges_on_disk() const {
  const Residency* own = residency();
  return own && own->host().has_edges_on_disk;
}

}  // namespace graphfeed
