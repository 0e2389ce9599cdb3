#include "graphfeed/sampler/rows/disk/disk_rows.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed {
namespace {

// On solid-state disks, an extra read costs as much as extending a read by 4 to 16 KiB.
constexpr uint64_t kLongestGap = 8 * kKiB;
constexpr uint64_t kLongestRead = 64 * kKiB;
constexpr size_t kMostIdleReaders = 4;

// Turns on direct reads and returns their block size, or 1 if the file system does not support
// them.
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

const DirectFile* DiskRows::open(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = files_.find(name); found != files_.end()) return &found->second;
  const std::string path = book_.folder() + "/" + name;
  UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && errno != ENOENT && errno != EMFILE) fail_errno("cannot open {}", quote(path));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 ||
      book_.arrays().identity_of(name) != std::pair(status.st_dev, status.st_ino))
    return nullptr;
  const uint64_t alignment = read_directly(file);
  return &files_.try_emplace(name, path, std::move(file), alignment).first->second;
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
  // The partition, and where in its array the row starts.
  const auto place_of = [&](const WantedRow& wanted) {
    const uint32_t part = ranges.partition_of(wanted.row);
    return std::pair(part, column.place_of(part, wanted.row) * column.row_bytes);
  };
  column.places.empty() ? std::ranges::sort(rows, {}, &WantedRow::row)
                        : std::ranges::sort(rows, {}, place_of);

  struct Content {
    std::span<const WantedRow> rows;
    uint64_t shift;  // From a place in the array to one in the file.
  };
  std::vector<Extent> extents;
  std::vector<Content> contents;  // By extent.
  for (auto next = rows.begin(); next != rows.end();) {
    const uint32_t part = ranges.partition_of(next->row);
    uint64_t piece_end = 0;
    for (const Piece& piece : book_.arrays().pieces_of(array_names::column(part, id))) {
      const uint64_t shift = piece.offset - std::exchange(piece_end, piece_end + piece.bytes);
      const DirectFile* file = nullptr;
      for (bool is_first = true; next != rows.end() && place_of(*next) < std::pair(part, piece_end);
           ++next, is_first = false) {
        if (is_first) file = open(piece.file);
        const uint64_t start = place_of(*next).second + shift;
        const uint64_t end = start + column.row_bytes;
        // Fall back to the mapping, which stays valid even if the folder has been replaced.
        if (!file || end > piece.offset + piece.bytes) {
          sink(*next, column.row(next->row));
          continue;
        }
        const Extent* last = is_first ? nullptr : &extents.back();
        if (!last || start > last->offset + last->bytes + kLongestGap ||
            end > last->offset + std::max(kLongestRead, last->bytes)) {
          extents.push_back({file, start / file->alignment * file->alignment});
          contents.push_back({{next, next}, shift});
        }
        extents.back().bytes = end - extents.back().offset;
        contents.back().rows = {contents.back().rows.data(), contents.back().rows.size() + 1};
      }
    }
  }
  read_all(extents, [&](size_t extent, const std::byte* bytes) {
    const auto& [own, shift] = contents[extent];
    for (const WantedRow& wanted : own)
      sink(wanted, bytes + (place_of(wanted).second + shift - extents[extent].offset));
  });

  BatchCost cost{.disk_rows = rows.size(), .disk_reads = extents.size()};
  for (const Extent& extent : extents) cost.disk_bytes += extent.padded_bytes();
  return cost;
}

}  // namespace graphfeed
