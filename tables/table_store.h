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

// Rows wherever they lie, and what keeps them there.
struct HeldRows {
  std::vector<const std::byte*> addresses;
  std::shared_ptr<const void> owner;
};

// The tables of one server, and the gradients that wait there for their step. Thread-safe.
class TableStore {
 public:
  // Every table in the ledger is lost. `address` is the server's.
  TableStore(Ledger ledger, std::string address);

  // Throws if the table is lost, or if the caller means another that had its name.
  std::shared_ptr<Shard> find(const v1::Table& table) const;
  struct Trained {
    std::shared_ptr<Shard> shard;
    Shard::StateShards state;
  };
  // The same, with the rule's tables of state.
  Trained find_with_state(const v1::Table& table, const v1::UpdateRule& rule) const;
  // Empty if it has none, or if the table is unknown here.
  std::string last_checkpoint(const v1::Table& table) const;
  void survey(const std::string& job, v1::ShardReply& reply) const;
  void add_status(v1::StatusReply& status) const;

  // Replaces any table of that name.
  void put(const v1::Table& table, std::shared_ptr<Shard> shard, const std::string& checkpoint);
  // These four pass over a table that is not here.
  void note_checkpoint(const v1::Table& table, const std::string& checkpoint);
  void adopt_initializer(const v1::Table& table, const v1::Initializer& initializer);
  void lose(const v1::Table& table, const std::string& loss);
  void drop(const v1::Table& table);
  // Of every job.
  void drop_all();

  // Keeps the gradients, in place of the member's earlier ones for the table.
  void stage(const Book& book, const v1::Table& table, const v1::UpdateRule& rule,
             const v1::GradientSource& source, std::span<const NodeIndex> nodes, HeldRows values);
  void apply(const v1::ShardCommand::Apply& step);
  // Keeps the gradients, and changes no row. Throws if the step would overflow.
  void rehearse(const v1::ShardCommand::Apply& step);
  // Of that presence, and of earlier ones.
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

  // Null unless the ledger lists this very table.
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
