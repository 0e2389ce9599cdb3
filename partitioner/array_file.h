#pragma once

#include <cstring>
#include <span>
#include <string>

#include "graphfeed/common/interrupt.h"
#include "graphfeed/common/mapping.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/staged_folder.h"

namespace graphfeed {

// Writes the files of a staged folder, one at a time, and keeps their sizes and checksums.
class ArrayFileWriter {
 public:
  ArrayFileWriter(StagedFolder& folder, InterruptCheck check);

  // Calls `fill`, which appends the file's bytes.
  template <typename Fill>
  FileRecord write(const std::string& name, Fill fill) {
    begin(name);
    fill();
    flush();
    return {written_, checksum_.to_hex()};
  }

  void append(std::span<const std::byte> bytes) {
    if (bytes.size() > buffer_.size() - buffered_) return append_across_buffers(bytes);
    if (!bytes.empty()) std::memcpy(buffer_.data() + buffered_, bytes.data(), bytes.size());
    buffered_ += bytes.size();
  }

  // The low `width` bytes of `value`.
  void append_integer(uint64_t value, size_t width = sizeof(uint64_t)) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    // Constant sizes let the copy compile to one store.
    width == sizeof(uint32_t) ? append(bytes.first<sizeof(uint32_t)>()) : append(bytes);
  }

 private:
  void begin(const std::string& name);
  void append_across_buffers(std::span<const std::byte> bytes);
  void flush();

  StagedFolder& folder_;
  InterruptCheck check_;
  Mapping buffer_;
  const UniqueFd* file_ = nullptr;
  std::string path_;
  Checksum checksum_;
  uint64_t buffered_ = 0;
  uint64_t written_ = 0;
};

}  // namespace graphfeed
