#pragma once

#include <cstdint>

namespace graphfeed {

// The machine's memory, or the tightest limit of this process's control groups if that is lower.
uint64_t memory_limit();

// Throws if one read or write of rows would take over half of it.
void check_transfer_size(const char* what, uint64_t bytes);

}  // namespace graphfeed
