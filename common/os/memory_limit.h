#pragma once

#include <cstdint>

namespace graphfeed {

// The machine's memory, or the tightest limit of this process's control groups if that is lower.
uint64_t memory_limit();

// What the page cache could grow to now: free memory and the cache itself, within those limits.
uint64_t available_memory();

// Throws if one read or write of rows would take over half of the limit.
void check_transfer_size(const char* what, uint64_t bytes);

}  // namespace graphfeed
