#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "graphfeed/tables/census.h"

namespace graphfeed::tables {

// Leads the owners through a save or a load, each of which happens whole or not at all. Calls for
// one job must come one at a time.
class Checkpointer {
 public:
  explicit Checkpointer(Placement& placement) : placement_(placement) {}

  v1::TablesReply save(const Book& book, const v1::CheckpointRequest& request);
  v1::TablesReply load(const Book& book, const v1::CheckpointRequest& request);

 private:
  // A job's latest save or load, so that every rank may ask for it and only the first pays.
  struct Latest {
    std::string what;
    std::string checkpoint_id;
    std::string state_checksum;
    std::set<std::string> callers;
  };

  bool is_repeat(const v1::CheckpointRequest& request, const std::string& what,
                 const v1::Checkpoint& checkpoint, const Census& census);
  void remember(const v1::CheckpointRequest& request, const std::string& what,
                const v1::Checkpoint& checkpoint);
  void write(const Book& book, v1::Checkpoint& checkpoint, const std::string& state);
  void replace_tables(const Book& book, const v1::Checkpoint& checkpoint);

  Placement& placement_;
  std::mutex mutex_;
  std::map<std::string, Latest> latest_;  // By job.
};

}  // namespace graphfeed::tables
