#pragma once

#include <cstdint>

namespace graphfeed {

// The machine's memory, or the tightest limit of this process's control groups if that is lower.
uint64_t memory_limit();

}  // namespace graphfeed
