#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/tables/shard_commands.h"

namespace graphfeed::tables {

// Knows which server owns each partition's rows of every table, and sends commands to the owners. A
// partition's owner is the first server in the list that holds it other than as a replica. Owners
// never change, so a call waits for a lost owner to return. Thread-safe.
class Placement {
 public:
  // Blocks while it asks the servers, until all partitions have an owner. `addresses` may include
  // this server.
  Placement(ShardCommands& own, const std::vector<std::string>& addresses,
            std::chrono::milliseconds recovery_timeout, const InterruptCheck& check);

  // Owners are numbered in the order of the list.
  uint32_t owner_count() const { return owners_.size(); }
  uint32_t owner_of(uint32_t part) const { return owner_of_[part]; }
  uint32_t coordinator() const { return owner_of(0); }
  bool is_this_server(uint32_t owner) const { return owner == this_server_; }
  // For messages: "the server at HOST:PORT".
  const std::string& label(uint32_t owner) const { return owners_[owner].label; }
  // The ID to put in a request. If `book` is null, the ID matches any version.
  std::string partitioning_id(const Book& book) const;
  // `owner` must not be this server.
  rpc::Channel channel(uint32_t owner);

  // Runs the action, and retries it while a connection fails, up to the recovery timeout.
  void persist(const std::function<void()>& action, const InterruptCheck& check);

  // Runs the command on all owners in parallel, and returns their replies. It throws the first
  // error, but only once every owner has answered or been given up on. If `book` is null, each
  // owner may use any version of the graph.
  std::vector<v1::ShardReply> broadcast(v1::ShardCommand command, const Book& book = nullptr);
  // For cleaning up: tries each owner once, with a short timeout, and ignores errors.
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
