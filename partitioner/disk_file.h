#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>

#include "graphfeed/common/os/file.h"
#include "graphfeed/partitioner/rows.h"

// Files are read by copying, never mapped: mapped pages would count against the memory bound.
namespace graphfeed {

// A file to read at any offset: a user's file, an object in a store, or a scratch file.
// Thread-safe.
class DiskFile {
 public:
  virtual ~DiskFile() = default;

  virtual uint64_t size() const = 0;
  // Throws unless it fills `out`.
  virtual void read(uint64_t offset, std::span<std::byte> out) const = 0;
  // Whether each read is a request over the network.
  virtual bool is_remote() const { return false; }

  // Reads `most` bytes, or fewer if the file ends first.
  std::string read_text(uint64_t offset, uint64_t most) const;
};

// Opens a user's file, or an object by its URL. No descriptor is held between reads, so any number
// may be open. A read throws if the file has changed since it was opened.
std::shared_ptr<const DiskFile> open_input(const std::string& path);

// A temporary file with no name, which is deleted when this object is destroyed.
class ScratchFile : public DiskFile {
 public:
  explicit ScratchFile(const std::string& folder);

  // Returns where the bytes start.
  uint64_t append(std::span<const std::byte> bytes);

  // A path by which another library can open the file, for as long as this object lives.
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

  // Asks the kernel to start reading bytes that are no longer cached. Does not block.
  void expect_read(uint64_t offset, uint64_t bytes) const;

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> out) const override;

 private:
  std::string folder_;
  UniqueFd file_;
  std::atomic<uint64_t> size_ = 0;
};

// The rows of a little-endian, row-major array in the file. Throws if the file is too short.
Rows rows_in(std::shared_ptr<const DiskFile> file, uint64_t offset, DType dtype,
             std::vector<int64_t> shape);

}  // namespace graphfeed
