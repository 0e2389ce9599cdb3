#pragma once

#include <string>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/rpc_client.h"

namespace graphfeed {

// Who holds each partition, as one process sees it. Immutable, and so thread-safe.
class Cluster {
 public:
  // Holders are numbered. This one is the process itself, and the rest are other servers.
  static constexpr uint32_t kLocal = 0;

  // `addresses` has one for each partition; those of partitions that `book` holds are ignored.
  Cluster(const PartitionBook& book, std::vector<std::string> addresses);

  const PartitionBook& book() const { return book_; }
  const std::vector<std::string>& addresses() const { return addresses_; }

  uint32_t holder_count() const { return channels_.size() + 1; }
  uint32_t holder_of(uint32_t part) const { return holders_[part]; }
  const rpc::Channel& channel(uint32_t holder) const { return channels_[holder - 1]; }

 private:
  const PartitionBook& book_;
  std::vector<std::string> addresses_;
  std::vector<uint32_t> holders_;
  std::vector<rpc::Channel> channels_;
};

}  // namespace graphfeed
