#include "graphfeed/common/os/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

struct ControlGroup {
  std::string folder;
  bool is_version_1;
  uint64_t limit;
};

// This process's control groups, and their ancestors, that limit memory.
std::vector<ControlGroup> list_limited_groups() {
  std::vector<ControlGroup> limited;
  std::ifstream groups("/proc/self/cgroup");
  // Lines are NUMBER:CONTROLLERS:PATH, and version 2 lists no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    const char* name = controllers.empty() ? "/memory.max" : "/memory.limit_in_bytes";
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      const std::string folder = "/sys/fs/cgroup/" + controllers + group.string();
      if (uint64_t bytes = 0; std::ifstream(folder + name) >> bytes)
        limited.push_back({folder, !controllers.empty(), bytes});
      if (!group.has_relative_path()) break;
    }
  }
  return limited;
}

// Finds the number after `wanted` in a file whose lines start with a name and a number.
std::optional<uint64_t> find_number(const std::string& path, const std::string& wanted) {
  std::ifstream file(path);
  std::string name;
  std::string rest;
  for (uint64_t number = 0; file >> name >> number; std::getline(file, rest)) {
    if (name == wanted) return number;
  }
  return std::nullopt;
}

uint64_t physical_memory() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

}  // namespace

uint64_t memory_limit() {
  uint64_t limit = physical_memory();
  for (const ControlGroup& group : list_limited_groups()) limit = std::min(limit, group.limit);
  return limit;
}

uint64_t available_memory() {
  uint64_t available =
      find_number("/proc/meminfo", "MemAvailable:").value_or(physical_memory() / kKiB) * kKiB;
  for (const auto& [folder, is_version_1, limit] : list_limited_groups()) {
    if (limit >= physical_memory()) continue;
    uint64_t used = 0;
    std::ifstream(folder + (is_version_1 ? "/memory.usage_in_bytes" : "/memory.current")) >> used;
    for (const std::string list : {"active_file", "inactive_file"}) {
      const auto cached =
          find_number(folder + "/memory.stat", is_version_1 ? "total_" + list : list);
      used -= std::min(used, cached.value_or(0));
    }
    available = std::min(available, limit - std::min(limit, used));
  }
  return available;
}

void check_transfer_size(const char* what, uint64_t bytes) {
  static const uint64_t kLargest = memory_limit() / 2;
  if (bytes <= kLargest) return;
  fail(ErrorCode::kResourceExhausted,
       "a {0} of {1} is over the limit of {2}, half of the server's memory; {0} in pieces", what,
       format_bytes(bytes), format_bytes(kLargest));
}

}  // namespace graphfeed
