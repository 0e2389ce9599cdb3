#include "graphfeed/partitioner/append/writer_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed {
namespace {

// On a file system without locks, this always succeeds.
bool try_lock(const UniqueFd& file) {
  return flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool is_at(const UniqueFd& file, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

WriterLock::WriterLock(const std::string& folder, Workspace& workspace) {
  constexpr std::chrono::hours kPatience{12};
  const std::string path = folder + "/" + file_names::kWriterLock;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  read_manifest(folder);
  for (bool is_first = true;; is_first = false) {
    folder_ = open_folder(folder);
    file_ = UniqueFd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file_) fail_errno("cannot write to {}", quote(folder));
    if (try_lock(file_) && try_lock(folder_) && is_at(folder_, folder)) return;
    file_ = {};
    folder_ = {};
    if (is_first) {
      workspace.note("waiting for another command that is changing " + quote(folder));
      workspace.begin("waiting for the folder", 0);
    }
    if (std::chrono::steady_clock::now() > deadline) {
      fail(ErrorCode::kUnavailable, "another command has been changing {} for {} hours",
           quote(folder), kPatience.count());
    }
    workspace.advance();
    std::this_thread::sleep_for(kInterruptPeriod);
  }
}

}  // namespace graphfeed
