#include "graphfeed/partition_book/host_shares.h"

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"

namespace graphfeed {

void check_replicas(uint32_t replicas, uint32_t holders) {
  if (replicas < 1 || replicas > holders)
    refuse("--replicas is {} (valid: 1 to the number of hosts, {})", replicas, holders);
}

std::vector<uint32_t> even_run(uint32_t partition_count, uint32_t runs, uint32_t run,
                               uint32_t replicas) {
  check_replicas(replicas, runs);
  std::vector<uint32_t> parts;
  for (uint32_t copy = 0; copy < replicas; ++copy) {
    const uint32_t taken = (run + copy) % runs;
    const uint64_t end = even_run_start(partition_count, runs, taken + 1);
    for (uint32_t part = even_run_start(partition_count, runs, taken); part < end; ++part)
      parts.push_back(part);
  }
  return parts;
}

}  // namespace graphfeed
