#include "graphfeed/partitioner/disk_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// Lets the disk read while the caller computes. Reads are sequential, but the kernel cannot detect
// that, because the file is reopened for each.
void read_ahead(const UniqueFd& file, uint64_t offset, uint64_t bytes) {
  constexpr uint64_t kWindow = 4 * kMiB;
  const uint64_t reached = (offset + bytes) / kWindow;
  if (reached == offset / kWindow) return;
  posix_fadvise(file.get(), static_cast<off_t>(reached * kWindow), 4 * kWindow,
                POSIX_FADV_WILLNEED);
}

class InputFile : public DiskFile {
 public:
  explicit InputFile(std::string path)
      : path_(std::move(path)), identity_(identity_of(open_for_reading(path_))) {}

  uint64_t size() const override { return std::get<0>(identity_); }

  void read(uint64_t offset, std::span<std::byte> out) const override {
    const UniqueFd file = open_for_reading(path_);
    read_at(file, offset, out, path_);
    read_ahead(file, offset, out.size());
    if (identity_of(file) != identity_) refuse("{} changed while it was being read", quote(path_));
  }

 private:
  using Identity = std::tuple<off_t, ino_t, time_t, int64_t>;

  Identity identity_of(const UniqueFd& file) const {
    struct stat status{};
    if (fstat(file.get(), &status) != 0) fail_errno("cannot examine {}", quote(path_));
    return {status.st_size, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  }

  std::string path_;
  Identity identity_;
};

class InputObject : public DiskFile {
 public:
  explicit InputObject(const std::string& url) : object_(object_store().open(url)) {}

  uint64_t size() const override { return object_->size(); }
  void read(uint64_t offset, std::span<std::byte> out) const override {
    object_->read(offset, out);
  }
  bool is_remote() const override { return true; }

 private:
  std::unique_ptr<ObjectReader> object_;
};

}  // namespace

std::string DiskFile::read_text(uint64_t offset, uint64_t most) const {
  std::string text(std::min(most, size() - std::min(offset, size())), '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::shared_ptr<const DiskFile> open_input(const std::string& path) {
  if (is_url(path)) return std::make_shared<InputObject>(path);
  return std::make_shared<InputFile>(path);
}

ScratchFile::ScratchFile(const std::string& folder)
    : folder_(folder), file_(create_unnamed_file(folder, "a scratch file")) {}

uint64_t ScratchFile::append(std::span<const std::byte> bytes) {
  const uint64_t start = size_.fetch_add(bytes.size());
  for (uint64_t done = 0; done < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(
        file_.get(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(start + done)));
    if (count < 0) fail_errno("cannot write a scratch file in {}", quote(folder_));
    done += count;
  }
  return start;
}

void ScratchFile::read(uint64_t offset, std::span<std::byte> out) const {
  read_at(file_, offset, out, folder_);
}

void ScratchFile::expect_read(uint64_t offset, uint64_t bytes) const {
  posix_fadvise(file_.get(), static_cast<off_t>(offset), static_cast<off_t>(bytes),
                POSIX_FADV_WILLNEED);
}

Rows rows_in(std::shared_ptr<const DiskFile> file, uint64_t offset, DType dtype,
             std::vector<int64_t> shape) {
  Rows rows(dtype, std::move(shape), {});
  const uint64_t row_bytes = rows.row_bytes();
  const uint64_t end = saturating_add(offset, saturating_multiply(rows.count(), row_bytes));
  if (end > file->size())
    fail(ErrorCode::kDamagedData, "an array ends at byte {} of a file of {}", end, file->size());
  rows.reader = [file = std::move(file), offset, row_bytes](uint64_t first, uint64_t count,
                                                            std::byte* out) {
    file->read(offset + first * row_bytes, {out, count * row_bytes});
  };
  return rows;
}

}  // namespace graphfeed
