#pragma once

#include <memory>
#include <string>

struct gzFile_s;  // NOLINT(*-identifier-naming)

namespace graphfeed {

// A text file as UTF-8 with "\n" or "\r\n" between lines and no byte order mark. On disk it may be
// compressed with gzip, be UTF-16 with such a mark, or have "\r" alone between lines.
class TextStream {
 public:
  explicit TextStream(const std::string& path);

  // Appends about a megabyte, or returns false at the end.
  bool read_more(std::string& text);

  bool is_compressed() const;
  bool is_utf16() const { return utf16_mark_ != 0; }
  // On disk.
  uint64_t size() const { return size_; }
  uint64_t position() const;

 private:
  bool append_bytes(std::string& bytes);
  void append_utf16(std::string& text);

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  uint64_t size_;
  std::string waiting_;  // Read, and not yet handed on.
  char utf16_mark_ = 0;  // Its first byte.
  bool returns_end_lines_ = false;
  bool started_ = false;
};

}  // namespace graphfeed
