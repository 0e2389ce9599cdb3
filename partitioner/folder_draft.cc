#include "graphfeed/partitioner/folder_draft.h"

#include <fcntl.h>
#include <unistd.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed {

std::string in_partition(const std::string& name, uint32_t part) {
  return file_names::partition(part) + name.substr(name.find('/'));
}

Contents& FolderDraft::contents_of(const std::string& array) {
  const std::optional<uint32_t> part = array_names::partition_of(array);
  return part ? parts[*part] : manifest.contents;
}

// A long piece is put where the page cache can map it in huge pages. The gap is a hole in the file.
Piece FolderDraft::allot(const std::string& array, uint64_t bytes) {
  Contents& contents = contents_of(array);
  const std::string file = file_names::file_for(array, manifest.version());
  const auto earlier = contents.arrays.find(array);
  const bool is_joined = earlier != contents.arrays.end() && bytes > kPiecePage;
  const uint64_t unit = bytes >= 2 * kHugePage ? kHugePage : is_joined ? kPiecePage : kCacheLine;
  const uint64_t wanted = is_joined ? earlier->second.front().offset + contents.bytes_of(array) : 0;
  uint64_t& end = contents.files[file];
  const uint64_t offset = end + (wanted - end) % unit;
  end = offset + bytes;
  return {file, offset, bytes};
}

const StagedFile& FolderDraft::open(const std::string& file) {
  if (const auto found = open_.find(file); found != open_.end()) return found->second;
  if (open_.size() >= StagedFolder::most_open_files()) {
    for (auto& [name, other] : std::exchange(open_, {})) {
      parked_.insert(name);
      folder_.park(std::move(other));
    }
  }
  return open_[file] = parked_.erase(file) > 0 ? folder_.reopen(file) : folder_.create(file);
}

void FolderDraft::write(const std::string& file, uint64_t offset,
                        std::span<const std::byte> bytes) {
  const UniqueFd& descriptor = open(file).descriptor;
  lseek(descriptor.get(), static_cast<off_t>(offset), SEEK_SET);
  write_all(descriptor, bytes, folder_.path_of(file));
  // Start the writeback, so that the disk works while the rest is computed.
  if (bytes.size() >= kMiB) {
    sync_file_range(descriptor.get(), static_cast<off_t>(offset), std::ssize(bytes),
                    SYNC_FILE_RANGE_WRITE);
  }
}

void FolderDraft::write_text(const std::string& file, const std::string& text) {
  write(file, 0, std::as_bytes(std::span(text)));
}

void FolderDraft::finish() {
  for (uint32_t part = 0; part < parts.size(); ++part) {
    parts[part].drop_unused_files();
    write_text(file_names::partition_manifest(part, manifest.version()),
               to_json(PartitionManifest{manifest.partitioning_id, part, parts[part]}));
  }
  manifest.contents.drop_unused_files();
  write_text(file_names::kManifest, to_json(manifest));
  hand_over();
}

void FolderDraft::finish_as_partition(uint32_t part) {
  parts[0].drop_unused_files();
  Contents contents;
  for (const auto& [file, bytes] : parts[0].files) contents.files[in_partition(file, part)] = bytes;
  for (auto [array, pieces] : parts[0].arrays) {
    for (Piece& piece : pieces) piece.file = in_partition(piece.file, part);
    contents.arrays[in_partition(array, part)] = std::move(pieces);
  }
  write_text(file_names::partition_manifest(0, manifest.version()),
             to_json(PartitionManifest{manifest.partitioning_id, part, contents}));
  hand_over();
}

void FolderDraft::hand_over() {
  for (auto& [name, file] : std::exchange(open_, {})) folder_.add(std::move(file));
  for (const std::string& name : std::exchange(parked_, {})) folder_.add(folder_.reopen(name));
}

}  // namespace graphfeed
