#pragma once

#include <array>
#include <span>
#include <string>

#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partitioner/folder_draft.h"

namespace graphfeed {

// Writes one array of a draft, or one array for each partition in turn. An array is added to the
// draft's contents when its last byte is appended. Writing checks for an interruption, but the
// caller must report progress.
class ArrayWriter {
 public:
  enum class Mode { kReplace, kExtend };

  ArrayWriter(FolderDraft& draft, const std::string& array, uint64_t bytes,
              Mode mode = Mode::kReplace);
  ArrayWriter(FolderDraft& draft, ColumnId column, const PartitionStarts& starts,
              uint64_t row_bytes);

  void append(std::span<const std::byte> bytes);
  void append(const Rows& rows);

  // Appends value_at(i), as a T, for each i below `count`.
  template <typename T, typename ValueAt>
  void append_each(uint64_t count, ValueAt value_at) {
    std::array<T, kRun> values;
    for (uint64_t first = 0; first < count; first += kRun) {
      const auto run = std::span(values).first(std::min(kRun, count - first));
      for (size_t i = 0; i < run.size(); ++i) run[i] = static_cast<T>(value_at(first + i));
      append(std::as_bytes(run));
    }
  }

  // Calls produce(put), and appends as a T each value that `produce` passes to `put`.
  template <typename T, typename Produce>
  void append_produced(Produce produce) {
    std::array<T, kRun> values;
    size_t count = 0;
    produce([&](uint64_t value) {
      values[count++] = static_cast<T>(value);
      if (count == kRun) append(std::as_bytes(std::span(values).first(std::exchange(count, 0))));
    });
    append(std::as_bytes(std::span(values).first(count)));
  }

 private:
  static constexpr uint64_t kRun = 4096;

  void plan(const std::string& array, uint64_t bytes, Mode mode);
  void write(std::span<const std::byte> bytes);

  FolderDraft& draft_;
  std::vector<std::pair<std::string, Piece>> planned_;
  size_t current_ = 0;
  Checksum checksum_;
  uint64_t written_ = 0;
  std::vector<std::byte> buffer_;
};

}  // namespace graphfeed
