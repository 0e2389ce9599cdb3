#include "graphfeed/tables/checked_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed::tables {
namespace {

// Small enough that a block is still in the CPU cache after its checksum, when it is written.
constexpr uint64_t kBlockBytes = 512 * kKiB;
constexpr uint64_t kFlushBytes = 16 * kMiB;
constexpr uint64_t kFetchBytes = 8 * kMiB;

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (is_url(path_)) {
    object_ = object_store().create(path_);
    return;
  }
  const std::filesystem::path folder = std::filesystem::path(path_).parent_path();
  temporary_path_ = folder / (".graphfeed-partial-" + random_hex());
  file_ = UniqueFd(open(folder.c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, 0666));
  if (file_) return;
  file_ = UniqueFd(open(temporary_path_.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666));
  if (!file_) fail_errno("cannot create {}", quote(path_));
  has_temporary_path_ = true;
}

OutputFile::~OutputFile() {
  if (has_temporary_path_) unlink(temporary_path_.c_str());
}

void OutputFile::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto block = bytes.first(std::min(bytes.size(), kBlockBytes));
    checksum_.add(block);
    object_ ? object_->append(block) : write_all(file_, block, path_);
    size_ += block.size();
    bytes = bytes.subspan(block.size());
    if (object_ || size_ - size_flushing_ < kFlushBytes) continue;
    // Starts writeback, so that the disk works while the rest is written.
    sync_file_range(file_.get(), static_cast<off_t>(size_flushing_), 0, SYNC_FILE_RANGE_WRITE);
    size_flushing_ = size_;
  }
}

FileRecord OutputFile::finish() {
  if (object_) {
    object_->finish();
    return {size_, checksum_.to_hex()};
  }
  const auto require = [&](bool done) {
    if (!done) fail_errno("cannot write {}", quote(path_));
  };
  // The slow flush happens while the file has no name. The later fsync is for its link count.
  require(fdatasync(file_.get()) == 0);
  // linkat cannot replace a file, so a rename follows it.
  require(has_temporary_path_ ||
          linkat(AT_FDCWD, std::format("/proc/self/fd/{}", file_.get()).c_str(), AT_FDCWD,
                 temporary_path_.c_str(), AT_SYMLINK_FOLLOW) == 0);
  has_temporary_path_ = true;
  require(fsync(file_.get()) == 0 && rename(temporary_path_.c_str(), path_.c_str()) == 0);
  has_temporary_path_ = false;
  return {size_, checksum_.to_hex()};
}

void make_folders(const std::string& folder) {
  if (is_url(folder)) return;
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  errno = failure.value();
  if (failure) fail_errno("cannot create {}", quote(folder));
}

bool is_there(const std::string& path) {
  if (is_url(path)) return object_store().kind_of(path) != ObjectKind::kAbsent;
  std::error_code failure;
  const bool exists = std::filesystem::exists(path, failure);
  errno = failure.value();
  if (failure) fail_errno("cannot look for {}", quote(path));
  return exists;
}

std::vector<std::string> paths_in(const std::string& folder) try {
  std::vector<std::string> paths;
  if (is_url(folder)) {
    for (const FolderEntry& entry : object_store().list(folder)) paths.push_back(entry.path);
  } else {
    for (const auto& entry : std::filesystem::directory_iterator(folder))
      paths.push_back(entry.path());
  }
  return paths;
} catch (const std::exception&) {
  return {};
}

void remove_folder(const std::string& folder) try {
  is_url(folder) ? object_store().remove(folder) : void(std::filesystem::remove_all(folder));
} catch (const std::exception&) {  // NOLINT(*-empty-catch): the next save tries again.
}

InputFile::InputFile(std::string path, FileRecord record)
    : path_(std::move(path)),
      record_(std::move(record)),
      file_(is_url(path_) ? UniqueFd() : open_for_reading(path_)),
      object_(is_url(path_) ? object_store().open(path_) : nullptr) {
  if (const uint64_t size = object_ ? object_->size() : size_of_file(file_);
      size != record_.bytes) {
    fail(ErrorCode::kDamagedData, "{} is damaged: it has {} bytes, and was saved with {}",
         quote(path_), size, record_.bytes);
  }
  posix_fadvise(file_.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
}

// A request for each small read would be slow.
void InputFile::read_object(std::span<std::byte> out) {
  if (offset_ + out.size() > fetched_from_ + fetched_.size()) {
    if (out.size() >= kFetchBytes) return object_->read(offset_, out);
    fetched_from_ = offset_;
    fetched_.resize(std::max<uint64_t>(std::min(kFetchBytes, record_.bytes - offset_), out.size()));
    object_->read(offset_, fetched_);
  }
  std::copy_n(fetched_.data() + (offset_ - fetched_from_), out.size(), out.data());
}

void InputFile::read(std::span<std::byte> out) {
  object_ ? read_object(out) : read_at(file_, offset_, out, path_);
  checksum_.add(out);
  offset_ += out.size();
  if (offset_ < record_.bytes || checksum_.to_hex() == record_.xxh3) return;
  fail(ErrorCode::kDamagedData, "{} is damaged: its checksum is {}, and was {} when it was saved",
       quote(path_), checksum_.to_hex(), quote(record_.xxh3));
}

std::string InputFile::read_all() {
  std::string bytes(record_.bytes, '\0');
  read(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace graphfeed::tables
