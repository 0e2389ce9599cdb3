#include "graphfeed/partitioner/buckets.h"

#include <algorithm>

#include "graphfeed/partitioner/staged_folder.h"

namespace graphfeed {
namespace {

// A sort that needs no more memory than this stays in the processor's caches.
constexpr uint64_t kCachedBytes = 4 * kMiB;
// With more buckets, the places being written to would not all fit in those caches.
constexpr uint64_t kFewBuckets = 2048;
// RangeMap numbers buckets in 16 bits, and cut_runs() fills them at least half on average.
constexpr uint64_t kMostBuckets = 16384;
constexpr uint64_t kShortestRun = 4 * kKiB;
constexpr uint64_t kLongestRun = 128 * kKiB;

// Several sorts may be under way at once, beside the output's files.
size_t scratch_file_count() {
  return std::clamp<size_t>(StagedFolder::most_open_files() / 8, 1, 8);
}

}  // namespace

uint64_t Buckets::fitting_size(const Workspace& workspace, uint64_t records,
                               uint64_t bytes_to_sort) {
  const uint64_t least = records / kMostBuckets + 1;
  workspace.require(4 * least * bytes_to_sort, "one bucket of the rows to sort");
  const uint64_t quick = std::max(kCachedBytes / bytes_to_sort, records / kFewBuckets);
  return std::max(least, std::min(quick, workspace.spare_memory() / 4 / bytes_to_sort));
}

Buckets::Buckets(Workspace& workspace, size_t count, size_t record_bytes, uint64_t records)
    : workspace_(workspace),
      record_bytes_(record_bytes),
      spilled_(count),
      files_(scratch_file_count()) {
  const uint64_t room = std::clamp(workspace.spare_memory() / 4 / count, kShortestRun, kLongestRun);
  run_bytes_ = std::max<uint64_t>(std::min(room / record_bytes, records), 1) * record_bytes;
  // Buffers a power of two apart would compete for the same cache sets.
  const uint64_t stride = round_up(run_bytes_, 2 * kCacheLine) + kCacheLine;
  memory_ = workspace.allocate<std::byte>(count * stride, "the buffers for sorting");
  for (size_t bucket = 0; bucket < count; ++bucket) {
    std::byte* start = memory_.data() + bucket * stride;
    buffers_.push_back({start, start + run_bytes_});
  }
}

void Buckets::spill(size_t bucket) {
  std::shared_ptr<ScratchFile>& file = files_[file_of(bucket)];
  if (!file) file = workspace_.scratch_file();
  spilled_[bucket].push_back(file->append(buffered(bucket)));
  buffers_[bucket].next -= run_bytes_;
}

uint64_t Buckets::size(size_t bucket) const {
  return (spilled_[bucket].size() * run_bytes_ + buffered(bucket).size()) / record_bytes_;
}

// A bucket's runs lie all over its file, so the kernel cannot foresee them.
void Buckets::read_ahead(size_t bucket) const {
  const size_t ahead = bucket + 4;
  if (ahead >= spilled_.size()) return;
  for (const uint64_t start : spilled_[ahead])
    files_[file_of(ahead)]->expect_read(start, run_bytes_);
}

void Buckets::read(size_t bucket, void* out) const {
  read_ahead(bucket);
  auto* next = static_cast<std::byte*>(out);
  for (const uint64_t start : spilled_[bucket]) {
    files_[file_of(bucket)]->read(start, {next, run_bytes_});
    next += run_bytes_;
  }
  std::ranges::copy(buffered(bucket), next);
}

void Buckets::for_each_run(size_t bucket,
                           const std::function<void(std::span<const std::byte>)>& visit) const {
  read_ahead(bucket);
  std::vector<std::byte> run(run_bytes_);
  for (const uint64_t start : spilled_[bucket]) {
    files_[file_of(bucket)]->read(start, run);
    visit(run);
  }
  visit(buffered(bucket));
}

}  // namespace graphfeed
