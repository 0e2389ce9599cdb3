#pragma once

#include <cstdint>
#include <vector>

namespace graphfeed {

// Divides the partitions into `runs` even, consecutive ranges, and returns those that host number
// `run` holds. With replicas, a host also holds the ranges of the next hosts, wrapping round.
std::vector<uint32_t> even_run(uint32_t partition_count, uint32_t runs, uint32_t run,
                               uint32_t replicas = 1);
void check_replicas(uint32_t replicas, uint32_t holders);

}  // namespace graphfeed
