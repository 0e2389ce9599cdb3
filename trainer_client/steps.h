#pragma once

#include <memory>
#include <vector>

#include "graphfeed/trainer_client/gradients.h"

// The calls that every rank of a job makes. One that fails may be made again, and then still counts
// once, provided that the rank has made no other in between.
namespace graphfeed::client {

struct Update {
  std::shared_ptr<Gradients> gradients;
  UpdateRule rule;
};

// Uses the gradients up, unless it fails for another reason than that they are refused.
void step(const std::vector<Update>& updates, const RankOptions& options,
          const InterruptCheck& check = never_interrupt);

void barrier(const Connection& connection, const RankOptions& options,
             const InterruptCheck& check = never_interrupt);

}  // namespace graphfeed::client
