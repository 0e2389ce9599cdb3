#include "graphfeed/partitioner/array_writer.h"

#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed {

ArrayWriter::ArrayWriter(FolderDraft& draft, const std::string& array, uint64_t bytes, Mode mode)
    : draft_(draft) {
  plan(array, bytes, mode);
}

ArrayWriter::ArrayWriter(FolderDraft& draft, ColumnId column, const PartitionStarts& starts,
                         uint64_t row_bytes)
    : draft_(draft) {
  for (uint32_t part = 0; part < draft.parts.size(); ++part) {
    plan(array_names::column(part, column), (starts[part + 1] - starts[part]) * row_bytes,
         Mode::kReplace);
  }
}

void ArrayWriter::plan(const std::string& array, uint64_t bytes, Mode mode) {
  const std::lock_guard lock(draft_.mutex);
  if (mode == Mode::kReplace) draft_.forget(array);
  if (bytes > 0) planned_.emplace_back(array, draft_.allot(array, bytes));
}

// Writes of whole huge pages let the page cache keep the file in huge pages.
void ArrayWriter::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (current_ == planned_.size()) fail(ErrorCode::kInternal, "an array is too long");
    const Piece& piece = planned_[current_].second;
    const uint64_t wanted =
        std::min(kHugePage - (piece.offset + written_) % kHugePage, piece.bytes - written_);
    const auto taken = bytes.first(std::min(bytes.size(), wanted - buffer_.size()));
    bytes = bytes.subspan(taken.size());
    if (taken.size() == wanted) {
      write(taken);
      continue;
    }
    buffer_.reserve(wanted);
    buffer_.insert(buffer_.end(), taken.begin(), taken.end());
    if (buffer_.size() < wanted) return;
    write(buffer_);
    buffer_.clear();
  }
}

void ArrayWriter::append(const Rows& rows) {
  for_each_block(rows, [&](uint64_t, const Array& block) { append(block.bytes()); });
}

void ArrayWriter::write(std::span<const std::byte> bytes) {
  if (std::this_thread::get_id() == draft_.first_thread) draft_.workspace.advance();
  auto& [array, piece] = planned_[current_];
  checksum_.add(bytes);
  const std::lock_guard lock(draft_.mutex);
  draft_.write(piece.file, piece.offset + written_, bytes);
  written_ += bytes.size();
  if (written_ < piece.bytes) return;
  piece.xxh3 = std::exchange(checksum_, {}).to_hex();
  draft_.contents_of(array).arrays[array].push_back(piece);
  written_ = 0;
  ++current_;
}

}  // namespace graphfeed
