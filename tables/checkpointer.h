#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "graphfeed/tables/census.h"

namespace graphfeed::tables {

// Leads the owners through a save or a load, each of which happens whole or not at all. Those of
// one job must begin one at a time, and each first waits for the save before it.
//
// A save has two parts. Every owner copies its rows, between two steps. The copies are then written
// on another thread, while the job goes on.
class Checkpointer {
 public:
  using Outcome = std::shared_future<v1::TablesReply>;

  Checkpointer(Placement& placement, const FileRoots& roots)
      : placement_(placement), roots_(roots) {}

  // For a caller that awaits the outcome.
  Outcome begin_save(const Book& book, const v1::CheckpointRequest& request);
  // With the states of all ranks, whose votes are in order. Its failure goes to finish_save(), or
  // else to the job's next such save.
  void begin_save(const Book& book, const std::vector<v1::Vote>& votes);
  v1::TablesReply load(const Book& book, const v1::CheckpointRequest& request);

  // These three may come at any time.
  v1::TablesReply finish_save(const v1::CheckpointRequest& request);
  std::string latest_save_id(const std::string& job);
  bool is_writing(const std::string& job);

 private:
  // A job's latest save or load, so that every rank may ask for it and only the first pays.
  struct Latest {
    std::string what;
    std::string checkpoint_id;
    std::string state_checksum;
    std::set<std::string> callers;
  };
  struct Save {
    std::string checkpoint_id;
    Outcome outcome;
    bool is_unheard = false;  // No caller has been given its outcome.
  };
  using States = std::map<std::string, std::string>;  // By the file's name.

  std::string folder_of(const v1::CheckpointRequest& request) const;
  // The latest, if there is no `id`. One who `hears` takes on the reporting of its failure.
  std::optional<Save> find_save(const std::string& job, const std::string& id, bool hears);
  Outcome start(const Book& book, const v1::CheckpointRequest& request, States states,
                bool is_of_ranks);
  bool is_repeat(const v1::CheckpointRequest& request, const std::string& what,
                 const v1::Checkpoint& checkpoint, const Census& census);
  void remember(const v1::CheckpointRequest& request, const std::string& what,
                const v1::Checkpoint& checkpoint);
  void abort_on_failure(const v1::Checkpoint& checkpoint, const std::function<void()>& action);
  void write(const Book& book, v1::Checkpoint& checkpoint, const States& states);
  void read_states(const v1::CheckpointRequest& request, const v1::Checkpoint& checkpoint,
                   v1::TablesReply& reply) const;
  void replace_tables(const Book& book, const v1::Checkpoint& checkpoint);

  Placement& placement_;
  const FileRoots& roots_;
  std::mutex mutex_;
  std::map<std::string, Latest> latest_;           // These two are by job.
  std::map<std::string, std::deque<Save>> saves_;  // Latest first.
};

}  // namespace graphfeed::tables
