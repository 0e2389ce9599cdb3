#pragma once

#include <map>
#include <string>

#include "graphfeed/common/os/file.h"
#include "graphfeed/proto/tables.pb.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {

// Lists a server's tables in a file that outlasts the server, so that after a restart it knows
// which tables are lost. The file is a log: each entry is a uint32 length and a LedgerEntry. Not
// thread-safe.
class Ledger {
 public:
  // Uses a file that the server's supervisor holds.
  explicit Ledger(UniqueFd file);
  // Uses a file in `folder`, which exists only while it lists a table. If an earlier server with
  // this identity left a file that no running server has locked, it takes that file over.
  Ledger(std::string folder, const std::string& identity);

  const std::map<TableKey, v1::TableInfo>& tables() const { return tables_; }

  // If these throw, the ledger is unchanged.
  void record(const v1::TableInfo& info);
  void erase(const v1::Table& table);

 private:
  void read();
  void write_from(uint64_t offset, const std::string& entries);
  void create_file();

  std::string folder_;  // These three are empty for a supervisor's file.
  std::string prefix_;
  std::string path_;
  UniqueFd file_;
  uint64_t size_ = 0;
  std::map<TableKey, v1::TableInfo> tables_;
};

}  // namespace graphfeed::tables
