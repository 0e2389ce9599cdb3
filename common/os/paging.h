#pragma once

#include "graphfeed/common/os/mapping.h"

namespace graphfeed {

// How much the kernel reads when a page of a mapped file is missing. With huge pages it reads, and
// evicts, megabytes at a time, so use them only for files that fit in memory.
enum class Paging { kHuge, kReadAround, kOnePage };
void set_paging(const Mapping& file, Paging paging);

}  // namespace graphfeed
