#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/os/file.h"

namespace graphfeed {

// What a reader has in flight at most, unless one row is larger.
inline constexpr uint64_t kReadBufferBytes = 8 * kMiB;

// A file that is read past the page cache, where its file system allows that.
struct DirectFile {
  std::string path;
  UniqueFd descriptor;
  uint64_t alignment = 1;  // Of each read's offset and size.
};

struct Extent {
  const DirectFile* file;
  uint64_t offset;
  uint64_t bytes;  // Asked for in whole blocks, though the file may end sooner.

  uint64_t padded_bytes() const { return round_up(bytes, file->alignment); }
};

// Keeps many reads in flight, which is what a disk needs to reach its speed. Not thread-safe.
class BulkReader {
 public:
  // Takes an extent's position in the list, and its bytes, which last only for the call. Calls come
  // in any order, and may come from several threads at once. It must not throw.
  using Sink = std::function<void(size_t extent, const std::byte* bytes)>;

  // With io_uring, unless that is forbidden or GRAPHFEED_DISK_READS is "threads".
  static std::unique_ptr<BulkReader> create();
  virtual ~BulkReader() = default;

  virtual const char* method() const = 0;
  // A read that fails or comes short throws an error that names the file.
  virtual void read(std::span<const Extent> extents, const Sink& sink) = 0;
};

}  // namespace graphfeed
