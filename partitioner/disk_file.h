#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>

#include "graphfeed/common/os/file.h"
#include "graphfeed/partitioner/rows.h"

// Files are read by copying, never mapped: mapped pages would count against the memory bound.
namespace graphfeed {

// Thread-safe.
class DiskFile {
 public:
  virtual ~DiskFile() = default;

  virtual uint64_t size() const = 0;
  // Throws unless it fills `out`.
  virtual void read(uint64_t offset, std::span<std::byte> out) const = 0;
  // Whether each read is a request over the network.
  virtual bool is_remote() const { return false; }

  // Fewer bytes if the file ends first.
  std::string read_text(uint64_t offset, uint64_t most) const;
};

// A user's file, or an object by its URL. It holds no descriptor between reads, so there may be any
// number, and it throws if the file changes between them.
std::shared_ptr<const DiskFile> open_input(const std::string& path);

// A file with no name, which goes when this does.
class ScratchFile : public DiskFile {
 public:
  explicit ScratchFile(const std::string& folder);

  // Returns where the bytes start.
  uint64_t append(std::span<const std::byte> bytes);

  // By which another library can open it, for as long as this lives.
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

  // Has the disk start on bytes that are no longer cached.
  void expect_read(uint64_t offset, uint64_t bytes) const;

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> out) const override;

 private:
  std::string folder_;
  UniqueFd file_;
  std::atomic<uint64_t> size_ = 0;
};

// A little-endian, row-major array. Throws if it would reach beyond the file.
Rows rows_in(std::shared_ptr<const DiskFile> file, uint64_t offset, DType dtype,
             std::vector<int64_t> shape);

}  // namespace graphfeed
