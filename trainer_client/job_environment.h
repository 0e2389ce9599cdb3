#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Reads the environment variables that a launcher sets for a trainer.
namespace graphfeed::client {

struct RankInJob {
  int64_t rank;
  int64_t world_size;
};

// An argument that is unset comes from RANK or WORLD_SIZE. The server checks the ranges.
RankInJob rank_in_job(std::optional<int64_t> rank, std::optional<int64_t> world_size);

// GRAPHFEED_ADDRESS or, if that is a list, its entry for this host. Under a plain torchrun, the
// default port on this machine.
std::string address_from_environment();

// GRAPHFEED_JOB or, under a plain torchrun, its rendezvous address. Otherwise empty.
std::string job_from_environment();

}  // namespace graphfeed::client
