#pragma once

#include <memory>
#include <vector>

#include "graphfeed/trainer_client/tables/gradients.h"

// The calls that every rank of a job makes together: updates, saves and barriers. Each blocks until
// all ranks have made it, the timeout passes or `check` throws. A call that fails may be retried,
// and still counts once, provided that the rank has made no other such call in between.
namespace graphfeed::client {

struct Update {
  std::shared_ptr<Gradients> gradients;
  UpdateRule rule;
  std::vector<Table> state;  // From open_state.
};

// Attaches to the tables in which `rule` keeps its state for `trained`, or creates them.
std::vector<Table> open_state(const Table& trained, const UpdateRule& rule,
                              const InterruptCheck& check = never_interrupt);

// Throws if step() would reject these options.
void check_options(const UpdateRule& rule, const RankOptions& options);

// Makes one update, and clears the gradients. If it fails, they are kept for a retry, unless they
// were rejected as invalid or their table has been lost.
void step(const std::vector<Update>& updates, const RankOptions& options,
          const InterruptCheck& check = never_interrupt);

// Starts a job's save, and returns its ID once the servers have copied the tables. See saved_job.h.
std::string meet_to_save(const Connection& connection, const RankOptions& options,
                         const std::string& folder, const JobState& state,
                         const InterruptCheck& check);

// Waits for all ranks. It fails on every rank if their labels, which must be UTF-8, differ.
void barrier(const Connection& connection, const RankOptions& options,
             const std::string& label = {}, const InterruptCheck& check = never_interrupt);

}  // namespace graphfeed::client
