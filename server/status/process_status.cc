#include "graphfeed/server/status/process_status.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace graphfeed {

v1::StatusReply::Process process_status(pid_t pid) {
  namespace fs = std::filesystem;
  const fs::path folder = "/proc/" + std::to_string(pid);
  v1::StatusReply::Process status;
  status.set_pid(pid);
  std::error_code gone;
  for (fs::directory_iterator entry(folder / "fd", gone); entry != fs::directory_iterator();
       entry.increment(gone)) {
    status.set_descriptors(status.descriptors() + 1);
  }
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t shared = 0;
  if (std::ifstream(folder / "statm") >> mapped >> resident >> shared)
    status.set_private_bytes((resident - shared) * getpagesize());
  return status;
}

}  // namespace graphfeed
