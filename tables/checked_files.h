#pragma once

#include <span>
#include <string>

#include "graphfeed/common/file.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partition_book/manifest.h"

// Files that are written or read from start to end, with their checksums.
namespace graphfeed::tables {

// A new file. It is removed again unless it is finished.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void append(std::span<const std::byte> bytes);
  void append(std::string_view text) { append(std::as_bytes(std::span(text))); }
  // Returns once the file is on disk.
  FileRecord finish();
  // The same, and then it takes the place of `destination`, in one step.
  void finish_as(const std::string& destination);

 private:
  std::string path_;
  UniqueFd file_;
  Checksum checksum_;
  uint64_t size_ = 0;
  uint64_t size_flushing_ = 0;
  bool finished_ = false;
};

// With any that are missing above it.
void make_folders(const std::string& folder);

// A hidden, unused name beside `destination`.
std::string temporary_beside(const std::string& destination);

class InputFile {
 public:
  // Throws if the size is not the record's.
  InputFile(std::string path, FileRecord record);

  // The next bytes. With the last of them, it throws if the checksum is not the record's.
  void read(std::span<std::byte> out);
  std::string read_all();

 private:
  std::string path_;
  FileRecord record_;
  UniqueFd file_;
  Checksum checksum_;
  uint64_t offset_ = 0;
};

}  // namespace graphfeed::tables
