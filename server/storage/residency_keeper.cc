#include "graphfeed/server/storage/residency_keeper.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cmath>
#include <condition_variable>

#include "graphfeed/common/os/memory_limit.h"

namespace graphfeed {
namespace {

constexpr std::chrono::milliseconds kPlanningPeriod{200};
constexpr std::chrono::milliseconds kIdlePeriod{1000};
// How much is loaded between two plans. Readers can use each piece as soon as it is loaded.
constexpr uint64_t kLoadingStep = 128 * kMiB;
// Counts lose half their weight over this many rows: hundreds of batches.
constexpr double kRowsToForget = 3e7;
// A plan must avoid this share of the misses to replace the current one, so that noise causes no
// loads.
constexpr double kLeastGain = 0.03;

void load(std::span<const std::byte> bytes) {
  // The kernel cuts a longer request short.
  constexpr uint64_t kRequest = 128 * kKiB;
  const uint64_t page = getpagesize();
  const uint64_t lead = reinterpret_cast<uintptr_t>(bytes.data()) % page;
  if (bytes.empty()) return;
  auto* const start = const_cast<std::byte*>(bytes.data()) - lead;
  const uint64_t size = bytes.size() + lead;
  for (uint64_t done = 0; done < size; done += kRequest)
    madvise(start + done, std::min(kRequest, size - done), MADV_WILLNEED);
  for (uint64_t done = 0; done < size; done += page) [[maybe_unused]]
    const std::byte touched = *static_cast<volatile std::byte*>(start + done);
}

// Whether the folder is on tmpfs or ramfs. Such files need none of the available page cache.
bool is_in_memory(const std::string& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

// Until reads have been counted, guess that the nodes with the most out-edges are read most.
ColumnNeeds with_guess(ColumnId id, ColumnNeeds needs) {
  for (uint32_t band = 0; is_feature(id.kind) && band < kBands; ++band)
    needs.rows[band] += 1e-3 / (band + 1);
  return needs;
}

}  // namespace

ResidencyKeeper::ResidencyKeeper(RowStore& store, std::optional<uint64_t> budget, uint32_t servers)
    : book_(store.book()),
      store_(store),
      servers_(servers),
      is_folder_in_memory_(is_in_memory(book_.folder())),
      budget_(budget ? std::optional(*budget / servers) : std::nullopt),
      held_(book_),
      disk_method_(BulkReader::create()->method()),
      file_(Residency::create_file(book_)),
      residency_(book_, file_) {
  for (const auto& [id, shared] : residency_.columns())
    columns_.push_back({id, shared, {held_bytes(book_, book_.column(id))}});
  store.attach(file_);
  look_at_memory();
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void ResidencyKeeper::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never_notified;
  for (std::unique_lock lock(mutex); !stop.stop_requested(); look_at_memory()) {
    const bool has_rows_on_disk = residency_.host().has_rows_on_disk;
    if (has_rows_on_disk) {
      take_counts();
      plan();
      if (load_some()) continue;
    }
    never_notified.wait_for(lock, stop, has_rows_on_disk ? kPlanningPeriod : kIdlePeriod,
                            [] { return false; });
  }
}

void ResidencyKeeper::look_at_memory() {
  Residency::Host& host = residency_.host();
  const uint64_t available = is_folder_in_memory_ ? UINT64_MAX : available_memory() / servers_;
  const bool was_short = division_.is_short;
  division_ = divide_memory(held_, budget_, available);
  // Hysteresis: memory stops being short only once there is some to spare.
  if (was_short && !division_.is_short)
    division_ = divide_memory(held_, budget_, available - available / 8);
  if (division_.is_short && !was_short) unloaded_topology_ = list_topology(book_);

  const bool has_rows_on_disk = division_.is_short || division_.resident_features < held_.features;
  if (has_rows_on_disk != host.has_rows_on_disk) {
    for (TieredColumn& column : columns_) column.shared->share = column.target = 0;
    advised_ = 0;
  }
  feature_memory_ = division_.feature_memory;
  host.is_short_of_memory = division_.is_short;
  host.has_edges_on_disk = division_.has_edges_on_disk;
  host.has_rows_on_disk = has_rows_on_disk;
  store_.residency();
}

void ResidencyKeeper::take_counts() {
  double total = 0;
  for (TieredColumn& column : columns_) {
    for (uint32_t band = 0; band < kBands; ++band) {
      const auto rows = static_cast<double>(column.shared->needs[band].exchange(0));
      column.counted.rows[band] += rows;
      total += rows;
    }
  }
  const double kept = std::exp2(-std::min(total / kRowsToForget, 1.0));
  for (TieredColumn& column : columns_) {
    for (double& rows : column.counted.rows) rows *= kept;
  }
}

void ResidencyKeeper::aim(const std::vector<TieredColumn*>& columns, uint64_t bytes) const {
  std::vector<ColumnNeeds> needs;
  needs.reserve(columns.size());
  for (const TieredColumn* column : columns)
    needs.push_back(with_guess(column->id, column->counted));
  const std::vector<uint32_t> shares = ResidencyPlan(needs).shares_within(bytes);

  uint64_t taken = 0;
  double missed = 0;
  double would_miss = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    taken += rows_in_share(needs[i].bytes, columns[i]->target);
    missed += needs[i].missed(columns[i]->target);
    would_miss += needs[i].missed(shares[i]);
  }
  if (taken <= bytes && would_miss > (1 - kLeastGain) * missed) return;
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i]->target = shares[i];
    if (columns[i]->shared->share > shares[i]) columns[i]->shared->share = shares[i];
  }
}

void ResidencyKeeper::plan() {
  std::vector<TieredColumn*> features;
  std::vector<TieredColumn*> edge_ids;
  std::vector<ColumnNeeds> counted;
  for (TieredColumn& column : columns_) {
    if (is_feature(column.id.kind)) counted.push_back(column.counted);
    (is_feature(column.id.kind) || !division_.resident_edge_ids ? features : edge_ids)
        .push_back(&column);
  }
  aim(features, division_.resident_features);
  if (division_.is_short) {
    aim(edge_ids, division_.resident_edge_ids.value_or(0));
  } else {
    for (TieredColumn* column : edge_ids) column->shared->share = column->target = kWholeShare;
  }
  advised_ =
      division_.resident_features >= held_.features
          ? 0
          : budget_for_resident(ResidencyPlan(counted).bytes_for(kAdvisedHitRate), held_.features);
}

bool ResidencyKeeper::load_some() {
  uint64_t left = kLoadingStep;
  while (!division_.has_edges_on_disk && !unloaded_topology_.empty()) {
    std::span<const std::byte>& array = unloaded_topology_.back();
    const auto piece = array.first(std::min(array.size(), left));
    load(piece);
    array = array.subspan(piece.size());
    if (array.empty()) unloaded_topology_.pop_back();
    left -= piece.size();
    if (left == 0) return true;
  }

  // Each column loads a piece in turn, so that labels do not wait for features.
  bool has_more = false;
  for (const TieredColumn& column : columns_) {
    const uint32_t from = column.shared->share;
    if (from >= column.target) continue;
    const uint64_t step =
        divide_up(kLoadingStep * kWholeShare, std::max<uint64_t>(column.counted.bytes, 1));
    const auto to = static_cast<uint32_t>(std::min<uint64_t>(from + step, column.target));
    const Column& stored = book_.column(column.id);
    for (const uint32_t part : book_.held()) {
      const uint64_t first = rows_in_share(stored.stored_rows(part), from);
      const uint64_t end = rows_in_share(stored.stored_rows(part), to);
      load({stored.shards[part] + first * stored.row_bytes, (end - first) * stored.row_bytes});
    }
    column.shared->share = to;
    has_more |= to < column.target;
  }
  return has_more;
}

v1::StatusReply::Storage ResidencyKeeper::status() const {
  const Residency::Host& host = residency_.host();
  uint64_t resident = 0;
  for (const auto& [id, column] : residency_.columns()) {
    const uint32_t share = host.has_rows_on_disk ? column->share.load() : kWholeShare;
    if (is_feature(id.kind)) resident += rows_in_share(held_bytes(book_, book_.column(id)), share);
  }
  v1::StatusReply::Storage status;
  status.set_feature_bytes(held_.features);
  status.set_feature_memory(feature_memory_ * servers_);
  status.set_resident_bytes(resident);
  status.set_advised_feature_memory(advised_feature_memory());
  status.set_edges_on_disk(host.has_edges_on_disk);
  status.set_disk_method(disk_method_);
  status.set_memory_rows(host.memory_rows);
  status.set_disk_rows(host.disk_rows);
  status.set_disk_reads(host.disk_reads);
  status.set_disk_bytes(host.disk_bytes);
  return status;
}

}  // namespace graphfeed
