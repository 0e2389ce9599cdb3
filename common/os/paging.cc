#include "graphfeed/common/os/paging.h"

#include <sys/mman.h>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {

void set_paging(const Mapping& file, Paging paging) {
  if (file.size() >= kHugePage)
    madvise(file.data(), file.size(), paging == Paging::kHuge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  madvise(file.data(), file.size(), paging == Paging::kOnePage ? MADV_RANDOM : MADV_NORMAL);
}

}  // namespace graphfeed
