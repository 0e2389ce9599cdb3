#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/rpc/client.h"

namespace graphfeed {

class Residency;
class RowStore;

// One process's map of which server holds each partition. Immutable, and so thread-safe.
class Cluster {
 public:
  // A holder is a process that holds partitions. kLocal is this process, and higher numbers are
  // other servers.
  static constexpr uint32_t kLocal = 0;

  struct Peer {
    rpc::Channel channel;
    std::vector<uint32_t> partitions;
    bool is_this_process = false;
  };

  // Between them, `book` and the peers must hold every partition. Without a store, every held row
  // is read from its mapping.
  explicit Cluster(const PartitionBook& book, const std::vector<Peer>& peers = {},
                   const RowStore* store = nullptr);
  // For estimates, and for answering peers. Nodes in the partitions that `book` lacks appear to
  // have no in-edges, and their rows cannot be read.
  static Cluster without_peers(const PartitionBook& book, const RowStore* store = nullptr);

  bool has_peers() const { return !channels_.empty(); }
  const PartitionBook& book() const { return book_; }
  const RowStore* store() const { return store_; }
  // Null while all the held rows are in memory.
  const Residency* residency() const;
  bool has_edges_on_disk() const;
  // The server that compares the ranks' loader options: the first peer that holds partition 0.
  // Empty if that is this process.
  const std::optional<rpc::Channel>& referee() const { return referee_; }
  uint32_t holder_count() const {
    return std::max<size_t>(channels_.size(), book_.holds_all() ? 0 : 1) + 1;
  }
  uint32_t holder_of(uint32_t part) const { return holders_[part]; }
  const rpc::Channel& channel(uint32_t holder) const { return channels_[holder - 1]; }

 private:
  Cluster(std::vector<uint32_t> holders, const PartitionBook& book, const RowStore* store)
      : book_(book), store_(store), holders_(std::move(holders)) {}

  const PartitionBook& book_;
  const RowStore* store_;
  std::optional<rpc::Channel> referee_;
  std::vector<uint32_t> holders_;
  std::vector<rpc::Channel> channels_;
};

}  // namespace graphfeed
