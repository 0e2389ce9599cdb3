#pragma once

#include <cstdint>
#include <vector>

namespace graphfeed {

// The partitions of holder number `run`, when `runs` holders take even, consecutive runs of them.
// With replicas, each also takes the runs of the next holders, going round.
std::vector<uint32_t> even_run(uint32_t partition_count, uint32_t runs, uint32_t run,
                               uint32_t replicas = 1);
void check_replicas(uint32_t replicas, uint32_t holders);

}  // namespace graphfeed
