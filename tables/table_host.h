#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "graphfeed/tables/coordinator.h"
#include "graphfeed/tables/row_router.h"

namespace graphfeed::tables {

// All that one server has of tables: its own rows, and the way to the others'. Thread-safe.
class TableHost {
 public:
  struct Setup {
    ShardCommands::Identity identity;
    std::string address;
    std::vector<std::string> peers;
    std::chrono::milliseconds recovery_timeout;
  };

  // Without a supervisor's ledger, it keeps one among the tables' files.
  TableHost(Setup setup, UniqueFd ledger);

  TableStore& store() { return store_; }
  ShardCommands& commands() { return commands_; }

  // The rest may wait for other servers. The check throws once the caller is gone.
  RowRouter router(const Book& book, const v1::Table& table, std::span<const NodeIndex> nodes,
                   const InterruptCheck& check);
  // Here or at the coordinator, whichever this is.
  v1::TablesReply coordinate(const Book& book, v1::CoordinatorRequest request,
                             const InterruptCheck& check);
  // For a request that another server has passed on.
  v1::TablesReply coordinate_here(const Book& book, const v1::CoordinatorRequest& request,
                                  const InterruptCheck& check);
  // This server's rows of every table. The coordinator first finishes what it has begun, which may
  // be to make a table, so the others should drop theirs after it.
  void drop_all();

 private:
  Placement& placement(const InterruptCheck& check);

  const Setup setup_;
  TableStore store_;
  ShardCommands commands_;
  std::mutex mutex_;
  std::unique_ptr<Placement> placement_;  // These two are made on first use, and then stay.
  std::optional<Coordinator> coordinator_;
};

}  // namespace graphfeed::tables
