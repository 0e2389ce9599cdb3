#include "graphfeed/sampler/rows/disk/disk_rows.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/sampler/rows/disk/residency.h"

namespace graphfeed {
namespace {

// On solid-state disks, one more read takes as long as 4 to 16 KiB more in the same one.
constexpr uint64_t kLongestGap = 8 * kKiB;
constexpr uint64_t kLongestRead = 64 * kKiB;
constexpr size_t kMostIdleReaders = 4;

std::string path_of(const PartitionBook& book, ColumnId id, uint32_t part) {
  return book.folder() + "/" + file_names::column(part, id);
}

// Turns direct reads on, and returns the size of their blocks, or 1 if the file system has none.
uint64_t read_directly(const UniqueFd& file) {
  alignas(4 * kKiB) std::array<std::byte, 4 * kKiB> block;
  if (fcntl(file.get(), F_SETFL, O_DIRECT) == 0) {
    for (const uint64_t size : {uint64_t{512}, block.size()}) {
      if (pread(file.get(), block.data(), size, 0) >= 0) return size;
    }
  }
  fcntl(file.get(), F_SETFL, 0);
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_RANDOM);
  return 1;
}

}  // namespace

DiskRows::DiskRows(const PartitionBook& book) : book_(book) {
  for (const auto& [id, column] : book.columns()) {
    for (const uint32_t part : book.held()) {
      struct stat status{};
      if (has_tiers(id.kind) && stat(path_of(book, id, part).c_str(), &status) == 0)
        shards_[{id, part}].identity = {status.st_dev, status.st_ino};
    }
  }
  if (read_manifest(book.folder()).partitioning_id != book.manifest().partitioning_id)
    fail(ErrorCode::kDamagedData, "{} was replaced while it was being opened",
         quote(book.folder()));
}

const DirectFile* DiskRows::open(ColumnId id, uint32_t part) const {
  const std::lock_guard lock(mutex_);
  Shard& shard = shards_[{id, part}];
  if (shard.file) return &*shard.file;
  const std::string path = path_of(book_, id, part);
  UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && errno != ENOENT && errno != EMFILE) fail_errno("cannot open {}", quote(path));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || shard.identity != std::pair(status.st_dev, status.st_ino))
    return nullptr;
  const uint64_t alignment = read_directly(file);
  return &shard.file.emplace(path, std::move(file), alignment);
}

void DiskRows::read_all(std::span<const Extent> extents, const BulkReader::Sink& sink) const {
  std::unique_ptr<BulkReader> reader;
  if (const std::lock_guard lock(mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) reader = BulkReader::create();
  reader->read(extents, sink);
  const std::lock_guard lock(mutex_);
  if (idle_readers_.size() < kMostIdleReaders) idle_readers_.push_back(std::move(reader));
}

BatchCost DiskRows::read(ColumnId id, std::span<WantedRow> rows, const Sink& sink) const {
  const Column& column = book_.column(id);
  const RangeMap& ranges = *column.ranges;
  const auto offset_of = [&](uint64_t row) {
    return (row - ranges.start(ranges.partition_of(row))) * column.row_bytes;
  };
  std::ranges::sort(rows, {}, &WantedRow::row);

  std::vector<Extent> extents;
  std::vector<std::span<const WantedRow>> contents;  // By extent.
  for (auto next = rows.begin(); next != rows.end();) {
    const uint32_t part = ranges.partition_of(next->row);
    const DirectFile* file = open(id, part);
    for (; next != rows.end() && ranges.partition_of(next->row) == part; ++next) {
      // The mapping outlasts a replacement of the folder.
      if (!file) {
        sink(*next, column.row(next->row));
        continue;
      }
      const uint64_t start = offset_of(next->row);
      const uint64_t end = start + column.row_bytes;
      const Extent* last = extents.empty() ? nullptr : &extents.back();
      if (!last || last->file != file || start > last->offset + last->bytes + kLongestGap ||
          end > last->offset + std::max(kLongestRead, last->bytes)) {
        extents.push_back({file, start / file->alignment * file->alignment});
        contents.emplace_back(next, next);
      }
      extents.back().bytes = end - extents.back().offset;
      contents.back() = {contents.back().data(), contents.back().size() + 1};
    }
  }
  read_all(extents, [&](size_t extent, const std::byte* bytes) {
    for (const WantedRow& wanted : contents[extent])
      sink(wanted, bytes + (offset_of(wanted.row) - extents[extent].offset));
  });

  BatchCost cost{.disk_rows = rows.size(), .disk_reads = extents.size()};
  for (const Extent& extent : extents) cost.disk_bytes += extent.padded_bytes();
  return cost;
}

}  // namespace graphfeed
