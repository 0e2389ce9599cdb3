#include "graphfeed/sampler/cluster.h"

#include <algorithm>

namespace graphfeed {

Cluster::Cluster(const PartitionBook& book, std::vector<std::string> addresses)
    : book_(book),
      addresses_(std::move(addresses)),
      holders_(book.manifest().partition_count, kLocal) {
  for (uint32_t part = 0; part < holders_.size(); ++part) {
    if (book.holds(part)) continue;
    const std::string& address = addresses_.at(part);
    const auto known = std::ranges::find(channels_, address, &rpc::Channel::address);
    holders_[part] = known - channels_.begin() + 1;
    if (known == channels_.end()) channels_.emplace_back(address);
  }
}

}  // namespace graphfeed
