#pragma once

#include "graphfeed/common/os/mapping.h"

namespace graphfeed {

// How much the kernel reads when a page of a mapped file is missing. With huge pages that is
// megabytes, and evicts as much, so they are only for what fits in memory.
enum class Paging { kHuge, kReadAround, kOnePage };
void set_paging(const Mapping& file, Paging paging);

}  // namespace graphfeed
