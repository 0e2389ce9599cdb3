#pragma once

#include <map>
#include <string>

#include "graphfeed/common/os/file.h"
#include "graphfeed/proto/tables.pb.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {

// Lists a server's tables in a file that outlasts it, so that the next knows what has been lost.
// The file is a log: each entry is a uint32 length and a LedgerEntry. Not thread-safe.
class Ledger {
 public:
  // In a file of the server's supervisor.
  explicit Ledger(UniqueFd file);
  // In a file of `folder`, which exists only while it lists a table. Of those that servers of this
  // identity have left, one that no running server has is taken over.
  Ledger(std::string folder, const std::string& identity);

  const std::map<TableKey, v1::TableInfo>& tables() const { return tables_; }

  // If these throw, the ledger is as it was.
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
