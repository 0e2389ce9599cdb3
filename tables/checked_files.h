#pragma once

#include <span>
#include <string>

#include "graphfeed/common/os/file.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partition_book/manifest.h"

// Files that are written or read from start to end, with their checksums. Any path here may be a
// URL.
namespace graphfeed::tables {

// Writes a file that replaces `path` atomically at finish(). Until then the file has no name, if
// the file system allows that, so that a killed process leaves nothing behind.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void append(std::span<const std::byte> bytes);
  void append(std::string_view text) { append(std::as_bytes(std::span(text))); }
  // Returns once the contents are on disk. To make the name durable too, flush the folder.
  FileRecord finish();

 private:
  std::string path_;
  std::string temporary_path_;
  UniqueFd file_;
  std::unique_ptr<ObjectWriter> object_;  // In place of the file.
  Checksum checksum_;
  uint64_t size_ = 0;
  uint64_t size_flushing_ = 0;
  bool has_temporary_path_ = false;
};

// Also creates any missing parents.
void make_folders(const std::string& folder);
bool is_there(const std::string& path);
// Neither throws, since other servers may be removing the same files from a shared folder.
std::vector<std::string> paths_in(const std::string& folder);
void remove_folder(const std::string& folder);

class InputFile {
 public:
  // Throws if the size is not the record's.
  InputFile(std::string path, FileRecord record);

  // Reads the next bytes. The last read throws if the checksum differs from the record's.
  void read(std::span<std::byte> out);
  std::string read_all();

 private:
  void read_object(std::span<std::byte> out);

  std::string path_;
  FileRecord record_;
  UniqueFd file_;
  std::unique_ptr<ObjectReader> object_;  // In place of the file.
  std::vector<std::byte> fetched_;        // From `fetched_from_` on.
  uint64_t fetched_from_ = 0;
  Checksum checksum_;
  uint64_t offset_ = 0;
};

}  // namespace graphfeed::tables
