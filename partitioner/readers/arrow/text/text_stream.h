#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>

#include "graphfeed/partitioner/disk_file.h"

namespace graphfeed {

// Reads a text file as UTF-8 with no byte order mark. The file may be compressed, and may be in
// another Unicode encoding if it starts with a byte order mark.
class TextStream {
 public:
  explicit TextStream(const std::shared_ptr<const DiskFile>& file);
  ~TextStream();

  // Appends about `bytes`, or returns false at the end.
  bool read_more(std::string& text, uint64_t bytes);

  // Such as "gzip, UTF-16LE, ".
  const std::string& form() const { return form_; }
  // The offset in the file as it is stored, before decompression.
  uint64_t position() const;

 private:
  class Decoder;

  void append_bytes(std::string& bytes, uint64_t most);

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<void> codec_;
  std::shared_ptr<arrow::io::InputStream> bytes_;
  std::unique_ptr<Decoder> decoder_;  // Null for UTF-8.
  std::string waiting_;               // Read, and not yet handed on.
  std::string complaint_ = "it cannot be read";
  std::string form_;
};

}  // namespace graphfeed
