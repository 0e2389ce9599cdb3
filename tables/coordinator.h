#pragma once

#include <functional>

#include "graphfeed/tables/checkpointer.h"
#include "graphfeed/tables/job_turns.h"
#include "graphfeed/tables/meetings.h"
#include "graphfeed/tables/placement.h"

namespace graphfeed::tables {

// Runs every operation on a whole table, at the owner of partition 0. It runs a job's requests one
// at a time, so a save never sees half an update. Thread-safe.
class Coordinator {
 public:
  Coordinator(TableStore& store, Placement& placement, const FileRoots& roots)
      : store_(store), placement_(placement), checkpointer_(placement, roots) {}

  // Blocks. Once it has begun to change anything, it finishes even if the caller is gone. `book`
  // may be null for a `leave`, and for a vote that does not save.
  v1::TablesReply run(const Book& book, const v1::CoordinatorRequest& request,
                      const std::function<bool()>& caller_is_gone);
  void wait_until_idle() { turns_.wait_until_all_are_free(); }

 private:
  v1::TableInfo open(const Book& book, const v1::OpenTableRequest& request);
  v1::TableInfo create(const Book& book, v1::Table table, const v1::Initializer& initializer);
  v1::TablesReply drop(const Book& book, const v1::Table& named);
  v1::TablesReply attend(const Book& book, const v1::Vote& vote,
                         const std::function<bool()>& caller_is_gone);
  void apply(const std::vector<v1::Vote>& votes);
  void leave(const v1::Attendance& attendance);

  TableStore& store_;
  Placement& placement_;
  Checkpointer checkpointer_;
  Meetings meetings_;
  JobTurns turns_;
};

}  // namespace graphfeed::tables
