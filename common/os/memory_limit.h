#pragma once

#include <cstdint>

namespace graphfeed {

// The machine's memory, or the tightest limit of this process's control groups if that is lower.
uint64_t memory_limit();

// How large the page cache could grow: free memory plus the cache itself, within memory_limit().
uint64_t available_memory();

// Throws if one read or write of rows would take more than half of memory_limit().
void check_transfer_size(const char* what, uint64_t bytes);

}  // namespace graphfeed
