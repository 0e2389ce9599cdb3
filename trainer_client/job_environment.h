#pragma once

#include <cstdint>
#include <optional>
#include <string>

// What a launcher tells a trainer through its environment.
namespace graphfeed::client {

struct RankInJob {
  int64_t rank;
  int64_t world_size;
};

// What is not given comes from RANK and WORLD_SIZE. The server checks the ranges.
RankInJob rank_in_job(std::optional<int64_t> rank, std::optional<int64_t> world_size);

// GRAPHFEED_ADDRESS or, if that is a list, its entry for this host. Under a plain torchrun, the
// default port on this machine.
std::string address_from_environment();

// GRAPHFEED_JOB or, under a plain torchrun, where its ranks meet. Otherwise empty.
std::string job_from_environment();

}  // namespace graphfeed::client
