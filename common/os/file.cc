#include "graphfeed/common/os/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

struct stat status_of(const UniqueFd& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) fail_errno("cannot examine descriptor {}", file.get());
  return status;
}

}  // namespace

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) close(fd_);
}

UniqueFd open_for_reading(const std::string& path) {
  const std::string quoted = quote(path);
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) fail_errno("cannot open {}", quoted);
  if (!S_ISREG(status_of(file).st_mode)) refuse("{} is not a regular file", quoted);
  return file;
}

UniqueFd open_folder(const std::string& path) {
  return UniqueFd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

UniqueFd lock_shared(const std::string& path) {
  UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file) TEMP_FAILURE_RETRY(flock(file.get(), LOCK_SH));
  return file;
}

void flush_folder(const std::string& path) {
  if (is_url(path)) return;
  const UniqueFd folder = open_folder(path);
  // Ignore folders that cannot be flushed: unreadable ones, and all on some file systems.
  if (folder ? fsync(folder.get()) != 0 && errno != EINVAL : errno != EACCES)
    fail_errno("cannot write {}", quote(path));
}

UniqueFd create_unnamed_file(const std::string& folder, const char* what) {
  UniqueFd file(open(folder.c_str(), O_RDWR | O_CLOEXEC | O_TMPFILE, 0600));
  if (file) return file;
  std::string path = folder + "/.graphfeed-scratch-XXXXXX";
  file = UniqueFd(mkostemp(path.data(), O_CLOEXEC));
  if (!file) fail_errno("cannot create {} in {}", what, quote(folder));
  unlink(path.c_str());
  return file;
}

std::pair<UniqueFd, UniqueFd> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("cannot create a pipe");
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

uint64_t size_of_file(const UniqueFd& file) { return status_of(file).st_size; }

std::string read_file(const std::string& path) {
  const UniqueFd file = open_for_reading(path);
  std::string text;
  std::array<char, 16384> block{};
  while (true) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return text;
    if (count > 0) text.append(block.data(), count);
    if (count < 0 && errno != EINTR) fail_errno("cannot read {}", quote(path));
  }
}

void read_at(const UniqueFd& file, uint64_t offset, std::span<std::byte> out,
             const std::string& path) {
  while (!out.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file.get(), out.data(), out.size(), static_cast<off_t>(offset)));
    if (count < 0) fail_errno("cannot read {}", quote(path));
    if (count == 0) fail(ErrorCode::kDamagedData, "{} is cut short", quote(path));
    out = out.subspan(count);
    offset += count;
  }
}

void write_all(const UniqueFd& file, std::span<const std::byte> bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count >= 0) bytes = bytes.subspan(count);
    if (count < 0 && errno != EINTR) fail_errno("cannot write {}", quote(path));
  }
}

}  // namespace graphfeed
