#pragma once

#include <optional>
#include <span>
#include <string>

#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partition_book/column.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/staged_folder.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// A partition folder in the making, with the size and checksum of each array written so far.
struct FolderDraft {
  // Ends the draft.
  void write_manifests();

  StagedFolder& folder;
  Workspace& workspace;
  Manifest manifest;
  std::vector<FileRecords> part_files;
};

// Writes one array: as a top-level file, or cut into a file for each partition. A file is finished
// as its last byte is appended. Advances the workspace by nothing.
class ArrayWriter {
 public:
  ArrayWriter(FolderDraft& draft, const std::string& name, uint64_t bytes);
  ArrayWriter(FolderDraft& draft, ColumnId column, const PartitionStarts& starts,
              uint64_t row_bytes);
  // One file of a partition.
  ArrayWriter(FolderDraft& draft, uint32_t part, const std::string& name, uint64_t bytes);

  void append(std::span<const std::byte> bytes);
  void append(const Rows& rows);

  // Appends value_at(i), as a T, for each i below `count`.
  template <typename T, typename ValueAt>
  void append_each(uint64_t count, ValueAt value_at) {
    std::vector<T> values(std::min<uint64_t>(count, 4096));
    for (uint64_t first = 0; first < count; first += values.size()) {
      values.resize(std::min<uint64_t>(values.size(), count - first));
      for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(value_at(first + i));
      append(std::as_bytes(std::span(values)));
    }
  }

 private:
  struct Planned {
    FileRecords* records;
    std::string name;
    uint64_t bytes;
  };

  void write(std::span<const std::byte> bytes);

  FolderDraft& draft_;
  std::vector<Planned> planned_;
  size_t current_ = 0;
  std::optional<StagedFile> file_;
  Checksum checksum_;
  uint64_t written_ = 0;
  std::vector<std::byte> buffer_;
};

}  // namespace graphfeed
