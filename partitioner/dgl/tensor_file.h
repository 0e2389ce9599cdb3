#pragma once

#include <map>
#include <memory>
#include <string>

#include "graphfeed/partitioner/disk_file.h"

namespace graphfeed::dgl {

using Table = std::map<std::string, Rows>;

// Reads the packed, little-endian values of DGL's binary files in sequence. A tensor's data is
// skipped, and is read only through the Rows that are returned. Errors do not name the file.
class Cursor {
 public:
  explicit Cursor(std::shared_ptr<const DiskFile> file) : file_(std::move(file)) {}

  template <typename T = uint64_t>
  T number() {
    T value{};
    file_->read(skip(sizeof(T)), std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  // Throws unless the next 64 bits are `value`, which stands for `what`.
  void expect(uint64_t value, const char* what);
  // Returns the offset of the skipped bytes.
  uint64_t skip(uint64_t bytes);
  void move_to(uint64_t offset);

  std::string text();
  // Throws unless the tensor has at least one dimension.
  Rows tensor();
  Table table();

 private:
  std::shared_ptr<const DiskFile> file_;
  uint64_t offset_ = 0;
};

// Reads a file that DGL's save_tensors wrote: features, or original IDs.
Table read_tensor_file(const std::string& path);

}  // namespace graphfeed::dgl
