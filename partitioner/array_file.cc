#include "graphfeed/partitioner/array_file.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {

// Writes of whole huge pages let the page cache keep the file in huge pages.
ArrayFileWriter::ArrayFileWriter(StagedFolder& folder, InterruptCheck check)
    : folder_(folder), check_(std::move(check)), buffer_(Mapping::anonymous(kHugePage)) {}

void ArrayFileWriter::begin(const std::string& name) {
  file_ = &folder_.create(name);
  path_ = folder_.destination() / name;
  checksum_ = {};
  buffered_ = written_ = 0;
}

void ArrayFileWriter::append_across_buffers(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (buffered_ == buffer_.size()) flush();
    const size_t count = std::min(bytes.size(), buffer_.size() - buffered_);
    std::memcpy(buffer_.data() + buffered_, bytes.data(), count);
    buffered_ += count;
    bytes = bytes.subspan(count);
  }
}

void ArrayFileWriter::flush() {
  check_();
  const auto bytes = buffer_.bytes().first(buffered_);
  checksum_.add(bytes);
  write_all(*file_, bytes, path_);
  written_ += std::exchange(buffered_, 0);
}

}  // namespace graphfeed
