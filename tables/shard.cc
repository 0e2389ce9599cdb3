#include "graphfeed/tables/shard.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include <deque>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/parallel.h"
#include "graphfeed/common/text.h"
#include "graphfeed/tables/initial_rows.h"
#include "graphfeed/tables/row_moves.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {

Shard::Shard(const PartitionBook& book, const v1::Table& table, std::vector<uint32_t> partitions,
             std::string folder)
    : space_(book, table),
      ranges_(space_.ranges()),
      partitions_(std::move(partitions)),
      folder_(std::move(folder)),
      label_(label_of(table)),
      row_bytes_(rows_of(table).row_bytes()),
      first_rows_(book.manifest().partition_count, kNotOwned) {
  for (const uint32_t part : partitions_) {
    if (part >= first_rows_.size() || owns(part)) refuse("partition {} cannot be owned", part);
    first_rows_[part] = std::exchange(row_count_, row_count_ + ranges_.size(part));
  }
  contents_.rows = allocate(row_bytes_);
}

Mapping Shard::allocate(uint64_t row_bytes) const {
  const uint64_t bytes = saturating_multiply(row_count_, row_bytes);
  if (bytes == 0) return {};
  const UniqueFd file = create_unnamed_file(folder_, "a table's file");
  // Asking for too much would fill the disk, for everyone, before it failed.
  struct statvfs disk{};
  if (fstatvfs(file.get(), &disk) == 0 && disk.f_blocks > 0 &&
      bytes > disk.f_bavail * disk.f_frsize) {
    fail(ErrorCode::kResourceExhausted, "{} needs {} in {}, which has {} free; see --table-dir",
         label_, format_bytes(bytes), quote(folder_), format_bytes(disk.f_bavail * disk.f_frsize));
  }
  // With its blocks taken, a full disk cannot raise SIGBUS.
  errno = posix_fallocate(file.get(), 0, static_cast<off_t>(bytes));
  if (errno != 0)
    fail_errno("{}: cannot take {} in {}", label_, format_bytes(bytes), quote(folder_));
  Mapping mapping = Mapping::shared(file, 0, bytes);
  // If the table does not fit in memory, each row would cost the disk a whole huge page.
  madvise(mapping.data(), bytes, bytes < memory_limit() / 2 ? MADV_HUGEPAGE : MADV_RANDOM);
  return mapping;
}

uint64_t Shard::byte_count() const {
  const std::lock_guard lock(facts_mutex_);
  uint64_t bytes = contents_.rows.size();
  for (const auto& [optimizer, state] : contents_.state) bytes += state.size();
  return bytes;
}

std::vector<uint64_t> Shard::find_rows(std::span<const NodeIndex> nodes) const {
  std::vector<uint64_t> rows(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto row = find_row(nodes[i]);
    if (!row) {
      refuse("{}: node index {} is not this server's; do all servers have the same list of hosts?",
             label_, nodes[i]);
    }
    rows[i] = *row;
  }
  return rows;
}

void Shard::initialize(const v1::Initializer& initializer) {
  for (const uint32_t part : partitions_) {
    if (initializer.kind() == v1::Initializer::ZEROS) break;
    fill_initial_rows(
        initializer, space_.ids_in(part), row_bytes_ / sizeof(float),
        reinterpret_cast<float*>(contents_.rows.data() + first_rows_[part] * row_bytes_));
  }
  initializer_ = initializer;
}

void Shard::restore(const std::string& checkpoint_id, const std::function<void(Contents&)>& fill) {
  fill(contents_);
  is_as_loaded_ = true;
  checkpoint_id_ = checkpoint_id;
}

void Shard::read(std::span<const uint64_t> rows, std::byte* out,
                 std::span<const uint64_t> places) const {
  const std::shared_lock lock(rows_mutex_);
  const std::byte* stored = contents_.rows.data();
  for_runs_in_parallel(rows.size(), row_bytes_, [&](uint64_t first, uint64_t end) {
    move_rows(
        end - first, row_bytes_, [&](uint64_t i) { return stored + rows[first + i] * row_bytes_; },
        [&](uint64_t i) {
          return out + (places.empty() ? first + i : places[first + i]) * row_bytes_;
        });
  });
}

void Shard::note_change() {
  const std::lock_guard lock(facts_mutex_);
  initializer_.reset();
  checkpoint_id_.clear();
  is_as_loaded_ = false;
}

void Shard::write(std::span<const uint64_t> rows, std::span<const std::byte* const> values,
                  const InterruptCheck& check) {
  const std::lock_guard change(change_mutex_);
  check();
  const std::lock_guard lock(rows_mutex_);
  note_change();
  std::byte* stored = contents_.rows.data();
  move_rows(
      rows.size(), row_bytes_, [&](uint64_t i) { return values[i]; },
      [&](uint64_t i) { return stored + rows[i] * row_bytes_; });
}

void Shard::prepare(const std::string& optimizer) {
  if (const std::lock_guard lock(facts_mutex_); contents_.state.contains(optimizer)) return;
  const std::lock_guard change(change_mutex_);
  if (contents_.state.contains(optimizer)) return;
  Mapping state = allocate(state_factor(optimizer).value() * row_bytes_);
  const std::lock_guard lock(facts_mutex_);
  contents_.state[optimizer] = std::move(state);
}

void Shard::apply(const v1::UpdateRule& rule, uint64_t world_size, std::vector<Gradient> gradients,
                  const StateShards& state) {
  const std::string optimizer = rpc::optimizer_of(rule);
  prepare(optimizer);
  std::deque<std::scoped_lock<std::mutex, std::shared_mutex>> locks;
  const auto begin_change = [&](Shard& shard) {
    shard.change_mutex_.lock();
    shard.rows_mutex_.lock();
    locks.emplace_back(std::adopt_lock, shard.change_mutex_, shard.rows_mutex_);
    shard.note_change();
  };
  begin_change(*this);
  for (const auto& shard : state) begin_change(*shard);
  const uint64_t step = [&] {
    const std::lock_guard counting(facts_mutex_);
    return ++contents_.steps[optimizer];
  }();
  apply_rule(rule, step, world_size, std::move(gradients), parameters_of(optimizer, state));
}

void Shard::rehearse(const v1::UpdateRule& rule, uint64_t world_size,
                     std::vector<Gradient> gradients, const StateShards& state) {
  const std::string optimizer = rpc::optimizer_of(rule);
  prepare(optimizer);
  const std::lock_guard change(change_mutex_);
  std::deque<std::lock_guard<std::mutex>> state_changes;
  for (const auto& shard : state) state_changes.emplace_back(shard->change_mutex_);
  const uint64_t step = contents_.steps.contains(optimizer) ? contents_.steps.at(optimizer) + 1 : 1;
  const auto row =
      find_overflow(rule, step, world_size, std::move(gradients), parameters_of(optimizer, state));
  if (!row) return;
  refuse(
      "{}: the step would overflow float32 in the row of ID {} or in its optimizer's state, so no "
      "row was changed; scale the loss down, or lower lr",
      label_, id_of(*row));
}

Parameters Shard::parameters_of(const std::string& optimizer, const StateShards& state) const {
  const auto floats = [](const Mapping& memory, uint64_t row_bytes) {
    return FloatRows{reinterpret_cast<float*>(memory.data()), row_bytes / sizeof(float)};
  };
  Parameters parameters{floats(contents_.rows, row_bytes_)};
  if (const uint64_t factor = state_factor(optimizer).value(); factor > 0)
    parameters.state.push_back(floats(contents_.state.at(optimizer), factor * row_bytes_));
  for (const auto& shard : state)
    parameters.state.push_back(floats(shard->contents_.rows, shard->row_bytes_));
  return parameters;
}

UserId Shard::id_of(uint64_t row) const {
  const uint32_t part = *std::ranges::find_if(
      partitions_, [&](uint32_t each) { return row < first_rows_[each] + ranges_.size(each); });
  return space_.id_at(ranges_.start(part) + row - first_rows_[part]);
}

void Shard::freeze(const std::string& checkpoint_id,
                   const std::function<void(const Contents&)>& save) {
  const std::lock_guard change(change_mutex_);
  save(contents_);
  const std::lock_guard lock(facts_mutex_);
  checkpoint_id_ = checkpoint_id;
}

void Shard::describe(v1::ShardState& state) const {
  const std::lock_guard lock(facts_mutex_);
  state.mutable_info()->mutable_steps()->insert(contents_.steps.begin(), contents_.steps.end());
  if (initializer_) *state.mutable_initializer() = *initializer_;
  state.set_checkpoint_id(checkpoint_id_);
  state.set_generation(generation_);
  state.set_is_as_loaded(is_as_loaded_);
}

}  // namespace graphfeed::tables
