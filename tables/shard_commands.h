#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "graphfeed/tables/checkpoint_shards.h"
#include "graphfeed/tables/file_roots.h"
#include "graphfeed/tables/table_store.h"

namespace graphfeed::tables {

// Carries out a coordinator's commands at this server. Thread-safe.
class ShardCommands {
 public:
  struct Identity {
    std::string server_id;
    std::vector<uint32_t> primary_partitions;
    RowStorage storage;
    std::string partitioning;  // The part of the ID that all versions share.
    uint32_t partition_count = 0;
    FileRoots file_roots;
  };

  ShardCommands(TableStore& store, Identity identity)
      : store_(store), identity_(std::move(identity)) {}

  const Identity& identity() const { return identity_; }

  // Blocks. A repeated command gets the first one's answer. Only commands that create, save or load
  // need `book`.
  v1::ShardReply run(const v1::ShardCommand& command, const Book& book);

 private:
  using Shards = std::vector<std::shared_ptr<Shard>>;

  // A save's state between `copy_for_checkpoint` and `write_checkpoint`.
  struct Copies {
    std::string checkpoint_id;
    std::map<int, ShardImage> images;  // By table. The other tables have been written.
    v1::ShardReply written;
  };

  v1::ShardReply run_once(const v1::ShardCommand& command, const Book& book);
  std::shared_ptr<Shard> make_shard(const v1::ShardCommand& command, const Book& book,
                                    const v1::Table& table) const;
  void check_paths(const v1::Checkpoint& checkpoint) const;
  void copy_for_checkpoint(const v1::Checkpoint& checkpoint, const Book& book);
  std::optional<Copies> take_copies(const v1::Checkpoint& checkpoint);
  v1::ShardReply write_checkpoint(const v1::Checkpoint& checkpoint);
  void commit_save(const v1::Checkpoint& checkpoint);
  void read_checkpoint(const v1::ShardCommand& command, const Book& book);
  void commit_load(const v1::Checkpoint& checkpoint);
  Shards take_loaded(const v1::Checkpoint& checkpoint);

  TableStore& store_;
  const Identity identity_;

  std::mutex mutex_;
  std::map<std::string, std::shared_future<v1::ShardReply>> answers_;  // By the command's ID.
  std::deque<std::string> answered_;
  std::map<std::string, Shards> loaded_;  // By job: read, and not yet committed.
  std::map<std::string, Copies> copies_;  // By job.
};

}  // namespace graphfeed::tables
