#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/tables/shard_commands.h"

namespace graphfeed::tables {

// Which server owns each partition's rows of every table, and the way to it. The owner is the first
// in the list of servers that holds the partition other than as a replica. It never changes, so a
// lost owner is waited for. Thread-safe.
class Placement {
 public:
  // Asks the servers, until all partitions have an owner. `addresses` may include this one.
  Placement(ShardCommands& own, const std::vector<std::string>& addresses,
            std::chrono::milliseconds recovery_timeout, const InterruptCheck& check);

  // Owners are numbered in the order of the list.
  uint32_t owner_count() const { return owners_.size(); }
  uint32_t owner_of(uint32_t part) const { return owner_of_[part]; }
  uint32_t coordinator() const { return owner_of(0); }
  bool is_this_server(uint32_t owner) const { return owner == this_server_; }
  // For messages: "the server at HOST:PORT".
  const std::string& label(uint32_t owner) const { return owners_[owner].label; }
  // For a request. Without `book`, it stands for any version.
  std::string partitioning_id(const Book& book) const;
  // Of another server.
  rpc::Channel channel(uint32_t owner);

  // Runs the action, and again for as long as a link fails, up to the recovery timeout.
  void persist(const std::function<void()>& action, const InterruptCheck& check);

  // Has all the owners carry out the command at once, and returns their replies. It throws the
  // first error, but only when all have answered or been given up. Without `book`, each may use
  // any version of the graph.
  std::vector<v1::ShardReply> broadcast(v1::ShardCommand command, const Book& book = nullptr);
  // For clearing up: each owner is tried once, briefly, and errors are passed over.
  void tell_those_in_reach(v1::ShardCommand command);

 private:
  struct Owner {
    std::optional<rpc::Channel> channel;
    std::string label;
    std::vector<uint32_t> partitions;
  };

  void adopt(Owner owner, const v1::ShardReply& description);
  void send_to_all(
      v1::ShardCommand command, const rpc::CallOptions& options,
      const std::function<void(uint32_t, const v1::ShardCommand&, rpc::Call*)>& finish);

  ShardCommands& own_;
  const std::chrono::milliseconds recovery_timeout_;
  std::vector<uint32_t> owner_of_;
  std::optional<uint32_t> this_server_;
  std::mutex mutex_;  // For the channels.
  std::vector<Owner> owners_;
};

}  // namespace graphfeed::tables
