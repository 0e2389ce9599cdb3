#pragma once

#include <memory>
#include <vector>

#include "graphfeed/trainer_client/tables/gradients.h"

// The calls that every rank of a job makes. One that fails may be made again, and then still counts
// once, provided that the rank has made no other in between.
namespace graphfeed::client {

struct Update {
  std::shared_ptr<Gradients> gradients;
  UpdateRule rule;
  std::vector<Table> state;  // From open_state.
};

// Attaches to the tables in which the rule keeps its state for this one, or creates them.
std::vector<Table> open_state(const Table& trained, const UpdateRule& rule,
                              const InterruptCheck& check = never_interrupt);

// Throws if a step would be refused for these.
void check_options(const UpdateRule& rule, const RankOptions& options);

// Uses the gradients up, unless it fails for another reason than that they are refused, or that the
// rows that they come from are gone.
void step(const std::vector<Update>& updates, const RankOptions& options,
          const InterruptCheck& check = never_interrupt);

// Returns the save's ID once the servers have their copies. saved_job.h has the rest.
std::string meet_to_save(const Connection& connection, const RankOptions& options,
                         const std::string& folder, const JobState& state,
                         const InterruptCheck& check);

// It fails on every rank if their labels, which are UTF-8, differ.
void barrier(const Connection& connection, const RankOptions& options,
             const std::string& label = {}, const InterruptCheck& check = never_interrupt);

}  // namespace graphfeed::client
