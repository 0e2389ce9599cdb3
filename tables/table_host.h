#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "graphfeed/tables/coordinator.h"
#include "graphfeed/tables/row_router.h"

namespace graphfeed::tables {

// A server's entry point for tables: its own shards, and access to other servers'. Thread-safe.
class TableHost {
 public:
  struct Setup {
    ShardCommands::Identity identity;
    std::string address;
    std::vector<std::string> peers;
    std::chrono::milliseconds recovery_timeout;
  };

  // If `ledger`, the supervisor's file, is empty, the ledger is kept in the folder of the tables'
  // files.
  TableHost(Setup setup, UniqueFd ledger);

  TableStore& store() { return store_; }
  ShardCommands& commands() { return commands_; }

  // The rest may block on other servers. `check` should throw once the caller is gone.
  RowRouter router(const Book& book, const v1::Table& table, std::span<const NodeIndex> nodes,
                   const InterruptCheck& check);
  // Runs the request here if this server is the coordinator, and otherwise forwards it.
  v1::TablesReply coordinate(const Book& book, v1::CoordinatorRequest request,
                             const InterruptCheck& check);
  // For a request that another server has passed on.
  v1::TablesReply coordinate_here(const Book& book, const v1::CoordinatorRequest& request,
                                  const InterruptCheck& check);
  // Drops this server's rows of every table. The coordinator first finishes its running requests,
  // which may create a table, so call this on the coordinator before the other servers.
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
