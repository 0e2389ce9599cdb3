#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/os/file.h"

namespace graphfeed {

// The most bytes that a reader has in flight, unless one row is larger.
inline constexpr uint64_t kReadBufferBytes = 8 * kMiB;

// A file that is read with O_DIRECT, bypassing the page cache, if its file system allows that.
struct DirectFile {
  std::string path;
  UniqueFd descriptor;
  uint64_t alignment = 1;  // Of each read's offset and size.
};

struct Extent {
  const DirectFile* file;
  uint64_t offset;
  uint64_t bytes;  // A read is rounded up to whole blocks, which may pass the file's end.

  uint64_t padded_bytes() const { return round_up(bytes, file->alignment); }
};

// Keeps many reads in flight, which is what a disk needs to reach its speed. Not thread-safe.
class BulkReader {
 public:
  // Receives an extent's position in the list, and its bytes, which are valid only during the call.
  // Calls come in any order, and may come from several threads at once. A sink must not throw.
  using Sink = std::function<void(size_t extent, const std::byte* bytes)>;

  // Uses io_uring, or falls back to threads if io_uring is unavailable or GRAPHFEED_DISK_READS is
  // "threads".
  static std::unique_ptr<BulkReader> create();
  virtual ~BulkReader() = default;

  virtual const char* method() const = 0;
  // Blocks until every extent is read. A failed or short read throws an error that names the file.
  virtual void read(std::span<const Extent> extents, const Sink& sink) = 0;
};

}  // namespace graphfeed
