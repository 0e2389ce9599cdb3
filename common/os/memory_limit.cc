#include "graphfeed/common/os/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

uint64_t memory_limit() {
  uint64_t limit = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  // Lines are NUMBER:CONTROLLERS:PATH, and version 2 lists no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    const char* name = controllers.empty() ? "/memory.max" : "/memory.limit_in_bytes";
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      uint64_t bytes = 0;
      if (std::ifstream("/sys/fs/cgroup/" + controllers + group.string() + name) >> bytes) {
        limit = std::min(limit, bytes);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return limit;
}

void check_transfer_size(const char* what, uint64_t bytes) {
  static const uint64_t kLargest = memory_limit() / 2;
  if (bytes <= kLargest) return;
  fail(ErrorCode::kResourceExhausted,
       "a {0} of {1} is over the limit of {2}, half of the server's memory; {0} in pieces", what,
       format_bytes(bytes), format_bytes(kLargest));
}

}  // namespace graphfeed
