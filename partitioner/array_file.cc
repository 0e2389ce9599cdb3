#include "graphfeed/partitioner/array_file.h"

#include <fcntl.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"

namespace graphfeed {

void FolderDraft::write_manifests() {
  const auto write_text = [&](const std::string& name, const std::string& text) {
    StagedFile file = folder.create(name);
    write_all(file.descriptor, std::as_bytes(std::span(text)), folder.destination() / name);
    folder.add(std::move(file));
  };
  for (uint32_t part = 0; part < manifest.partition_count; ++part) {
    write_text(file_names::partition_manifest(part),
               to_json(PartitionManifest{manifest.partitioning_id, part, part_files[part]}));
  }
  write_text(file_names::kManifest, to_json(manifest));
}

ArrayWriter::ArrayWriter(FolderDraft& draft, const std::string& name, uint64_t bytes)
    : draft_(draft), planned_{{&draft.manifest.files, name, bytes}} {
  append(std::span<const std::byte>());
}

ArrayWriter::ArrayWriter(FolderDraft& draft, uint32_t part, const std::string& name, uint64_t bytes)
    : draft_(draft), planned_{{&draft.part_files[part], name, bytes}} {
  append(std::span<const std::byte>());
}

ArrayWriter::ArrayWriter(FolderDraft& draft, ColumnId column, const PartitionStarts& starts,
                         uint64_t row_bytes)
    : draft_(draft) {
  for (uint32_t part = 0; part < draft.part_files.size(); ++part) {
    planned_.push_back({&draft.part_files[part], file_names::column(part, column),
                        (starts[part + 1] - starts[part]) * row_bytes});
  }
  append(std::span<const std::byte>());
}

// Writes of whole huge pages let the page cache keep the file in huge pages.
void ArrayWriter::append(std::span<const std::byte> bytes) {
  while (current_ < planned_.size()) {
    const uint64_t wanted = std::min(kHugePage, planned_[current_].bytes - written_);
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
  if (!bytes.empty()) fail(ErrorCode::kInternal, "{} is too long", quote(planned_.back().name));
}

void ArrayWriter::append(const Rows& rows) {
  for_each_block(rows, [&](uint64_t, const Array& block) { append(block.bytes()); });
}

void ArrayWriter::write(std::span<const std::byte> bytes) {
  draft_.workspace.advance();
  const auto& [records, name, size] = planned_[current_];
  if (!file_) file_ = draft_.folder.create(name);
  checksum_.add(bytes);
  write_all(file_->descriptor, bytes, draft_.folder.destination() / name);
  // The disk then works while the rest is being made.
  sync_file_range(file_->descriptor.get(), static_cast<off_t>(written_), 0, SYNC_FILE_RANGE_WRITE);
  written_ += bytes.size();
  if (written_ < size) return;
  (*records)[name] = {std::exchange(written_, 0), std::exchange(checksum_, {}).to_hex()};
  draft_.folder.add(*std::exchange(file_, std::nullopt));
  ++current_;
}

}  // namespace graphfeed
