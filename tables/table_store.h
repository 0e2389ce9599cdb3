#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/tables/ledger.h"
#include "graphfeed/tables/shard.h"

namespace graphfeed::tables {

// Pointers to rows, and the owner that keeps their memory alive.
struct HeldRows {
  std::vector<const std::byte*> addresses;
  std::shared_ptr<const void> owner;
};

// One server's shards, and the gradients that are staged there until their update. Thread-safe.
class TableStore {
 public:
  // Marks every table in the ledger as lost, since it is from before a restart. `address` is this
  // server's.
  TableStore(Ledger ledger, std::string address);

  // Throws if the table is lost or unknown, or if its ID is that of an earlier table of this name.
  std::shared_ptr<Shard> find(const v1::Table& table) const;
  struct Trained {
    std::shared_ptr<Shard> shard;
    Shard::StateShards state;
  };
  // Like find(), and also finds the rule's state tables.
  Trained find_with_state(const v1::Table& table, const v1::UpdateRule& rule) const;
  // Empty if the table has no checkpoint, or is unknown here.
  std::string last_checkpoint(const v1::Table& table) const;
  void survey(const std::string& job, v1::ShardReply& reply) const;
  void add_status(v1::StatusReply& status) const;

  // Replaces any table of that name.
  void put(const v1::Table& table, std::shared_ptr<Shard> shard, const std::string& checkpoint);
  // These four ignore a table that is not here.
  void note_checkpoint(const v1::Table& table, const std::string& checkpoint);
  void adopt_initializer(const v1::Table& table, const v1::Initializer& initializer);
  void lose(const v1::Table& table, const std::string& loss);
  void drop(const v1::Table& table);
  // Drops the tables of every job.
  void drop_all();

  // Keeps the gradients, in place of the member's earlier ones for the table.
  void stage(const Book& book, const v1::Table& table, const v1::UpdateRule& rule,
             const v1::GradientSource& source, std::span<const NodeIndex> nodes, HeldRows values);
  void apply(const v1::ShardCommand::Apply& step);
  // A dry run of apply(): keeps the gradients, and changes no row. Throws if the update would
  // overflow.
  void rehearse(const v1::ShardCommand::Apply& step);
  // Drops the gradients of that session and earlier ones.
  void discard_staged(const v1::Attendance& attendance);

 private:
  struct Staged {
    uint64_t sequence = 0;
    uint64_t presence = 0;
    std::vector<uint64_t> rows;
    HeldRows values;
  };
  struct StepGradients {
    std::vector<Gradient> gradients;
    std::vector<std::shared_ptr<const void>> owners;
  };

  // Null unless the ledger lists a table with this name and this ID.
  const v1::TableInfo* listed(const v1::Table& table) const;
  Staged find_staged(const v1::Table& table, const v1::GradientSource& source, bool keep);
  StepGradients gradients_of(const v1::ShardCommand::Apply::Update& update, bool keep);

  const std::string address_;
  mutable std::mutex mutex_;
  Ledger ledger_;
  // A table of the ledger is in one of these two.
  std::map<TableKey, std::shared_ptr<Shard>> shards_;
  std::map<TableKey, std::string> losses_;
  std::map<std::pair<std::string, std::string>, Staged> staged_;  // By table ID and member.
};

}  // namespace graphfeed::tables
