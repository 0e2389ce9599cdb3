#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "graphfeed/tables/census.h"

namespace graphfeed::tables {

// Runs a save or a load across all owners, so that it happens completely or not at all. The caller
// must begin a job's saves and loads one at a time. Each first waits for the job's previous save.
//
// A save has two phases. Every owner copies its rows, between two updates. Another thread then
// writes the copies, while the job goes on.
class Checkpointer {
 public:
  using Outcome = std::shared_future<v1::TablesReply>;

  Checkpointer(Placement& placement, const FileRoots& roots)
      : placement_(placement), roots_(roots) {}

  // For a caller that will wait for the outcome.
  Outcome begin_save(const Book& book, const v1::CheckpointRequest& request);
  // For a save by all ranks, with their states. `votes` is in order of rank. A failure to write is
  // reported by finish_save(), or else by the job's next save.
  void begin_save(const Book& book, const std::vector<v1::Vote>& votes);
  v1::TablesReply load(const Book& book, const v1::CheckpointRequest& request);

  // These three may be called at any time. finish_save() blocks until the save has ended.
  v1::TablesReply finish_save(const v1::CheckpointRequest& request);
  std::string latest_save_id(const std::string& job);
  bool is_writing(const std::string& job);

 private:
  // A job's latest save or load. Every rank may request the same one, and the work is done only
  // once.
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
  // Finds the job's latest save if `id` is empty. With `hears`, the caller must report its failure.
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
