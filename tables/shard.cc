#include "graphfeed/tables/shard.h"

#include <deque>

#include "graphfeed/common/error.h"
#include "graphfeed/common/parallel.h"
#include "graphfeed/common/text.h"
#include "graphfeed/tables/initial_rows.h"
#include "graphfeed/tables/row_moves.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {

Shard::Layout::Layout(Book own_book, const v1::Table& table, std::span<const uint32_t> partitions)
    : book(std::move(own_book)),
      space(*book, table),
      first_rows(book->manifest().partition_count, kNotOwned) {
  for (const uint32_t part : partitions) {
    if (part >= first_rows.size() || owns(part)) refuse("partition {} cannot be owned", part);
    first_rows[part] = std::exchange(row_count, row_count + space.ranges().size(part));
  }
}

Shard::Shard(Book book, const v1::Table& table, std::vector<uint32_t> partitions,
             RowStorage storage)
    : table_(table),
      partitions_(std::move(partitions)),
      storage_(std::move(storage)),
      label_(label_of(table)),
      row_bytes_(rows_of(table).row_bytes()),
      layout_(std::make_shared<Layout>(std::move(book), table, partitions_)) {
  contents_.rows = allocate(*layout_, row_bytes_);
}

Mapping Shard::allocate(const Layout& layout, uint64_t row_bytes) const {
  return storage_.allocate(table_, saturating_multiply(layout.row_count, row_bytes));
}

uint64_t Shard::byte_count() const {
  const std::lock_guard lock(facts_mutex_);
  uint64_t bytes = contents_.rows.size();
  for (const auto& [optimizer, state] : contents_.state) bytes += state.size();
  return bytes;
}

std::shared_ptr<const Shard::Layout> Shard::layout() const {
  const std::lock_guard lock(facts_mutex_);
  return layout_;
}

std::optional<v1::Initializer> Shard::initializer() const {
  const std::lock_guard lock(facts_mutex_);
  return initializer_;
}

void Shard::set_initializer(const v1::Initializer& initializer) {
  const std::lock_guard lock(facts_mutex_);
  initializer_ = initializer;
}

// Readers keep using the old rows while they are copied. If this throws, nothing has changed.
void Shard::grow_to(const Book& book) {
  const auto is_behind = [&] {
    return layout()->book->manifest().version() < book->manifest().version();
  };
  if (!is_behind()) return;
  const std::lock_guard change(change_mutex_);
  if (!is_behind()) return;
  std::shared_ptr<const Layout> grown = std::make_shared<Layout>(book, table_, partitions_);
  const auto grow = [&](Mapping& array, uint64_t row_bytes) {
    const Mapping before = std::exchange(array, allocate(*grown, row_bytes));
    for (const uint32_t part : partitions_) {
      std::ranges::copy(before.bytes().subspan(layout_->first_rows[part] * row_bytes,
                                               layout_->space.ranges().size(part) * row_bytes),
                        array.data() + grown->first_rows[part] * row_bytes);
    }
  };
  Contents contents = contents_;
  if (grown->row_count > layout_->row_count) {
    grow(contents.rows, row_bytes_);
    for (auto& [optimizer, state] : contents.state)
      grow(state, state_factor(optimizer).value() * row_bytes_);
    for (const uint32_t part : partitions_) {
      fill_rows(*grown, contents.rows, part, layout_->space.ranges().size(part),
                grown->space.ranges().size(part));
    }
  }
  const std::lock_guard rows_lock(rows_mutex_);
  const std::lock_guard lock(facts_mutex_);
  layout_.swap(grown);
  std::swap(contents_, contents);
}

std::vector<uint64_t> Shard::find_rows(const Book& book, std::span<const NodeIndex> nodes) {
  grow_to(book);
  std::shared_ptr<const Layout> callers = layout();
  if (callers->book != book) callers = std::make_shared<Layout>(book, table_, partitions_);
  std::vector<uint64_t> keys(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto key = callers->find_key(nodes[i]);
    if (!key) {
      refuse("{}: node index {} is not this server's; do all servers have the same list of hosts?",
             label_, nodes[i]);
    }
    keys[i] = *key;
  }
  return keys;
}

void Shard::fill_rows(const Layout& layout, const Mapping& rows, uint32_t part, uint64_t first,
                      uint64_t end) const {
  const v1::Initializer values = initializer().value_or(v1::Initializer());
  if (values.kind() == v1::Initializer::ZEROS) return;
  std::vector<UserId> ids(end - first);
  for (uint64_t i = 0; i < ids.size(); ++i)
    ids[i] = layout.space.id_at(layout.space.ranges().start(part) + first + i);
  fill_initial_rows(
      values, ids, row_bytes_ / sizeof(float),
      reinterpret_cast<float*>(rows.data() + (layout.first_rows[part] + first) * row_bytes_));
}

void Shard::initialize() {
  for (const uint32_t part : partitions_)
    fill_rows(*layout_, contents_.rows, part, 0, layout_->space.ranges().size(part));
  is_as_initialized_ = true;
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
  const Layout& layout = *layout_;
  for_runs_in_parallel(rows.size(), row_bytes_, [&](uint64_t first, uint64_t end) {
    move_rows(
        end - first, row_bytes_,
        [&](uint64_t i) { return stored + layout.row_of(rows[first + i]) * row_bytes_; },
        [&](uint64_t i) {
          return out + (places.empty() ? first + i : places[first + i]) * row_bytes_;
        });
  });
}

void Shard::note_change() {
  const std::lock_guard lock(facts_mutex_);
  is_as_initialized_ = false;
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
      [&](uint64_t i) { return stored + layout_->row_of(rows[i]) * row_bytes_; });
}

void Shard::prepare(const std::string& optimizer) {
  if (const std::lock_guard lock(facts_mutex_); contents_.state.contains(optimizer)) return;
  const std::lock_guard change(change_mutex_);
  if (contents_.state.contains(optimizer)) return;
  Mapping state = allocate(*layout_, state_factor(optimizer).value() * row_bytes_);
  const std::lock_guard lock(facts_mutex_);
  contents_.state[optimizer] = std::move(state);
}

std::vector<std::unique_lock<std::mutex>> Shard::begin_change(const StateShards& state) {
  for (;;) {
    for (const auto& shard : state) grow_to(shard->layout()->book);
    for (const auto& shard : state) shard->grow_to(layout()->book);
    std::vector<std::unique_lock<std::mutex>> locks;
    locks.emplace_back(change_mutex_);
    for (const auto& shard : state) locks.emplace_back(shard->change_mutex_);
    const auto version_of = [](const Shard& shard) {
      return shard.layout_->book->manifest().version();
    };
    if (std::ranges::all_of(state,
                            [&](auto& shard) { return version_of(*shard) == version_of(*this); }))
      return locks;
  }
}

void Shard::apply(const v1::UpdateRule& rule, uint64_t world_size, std::vector<Gradient> gradients,
                  const StateShards& state) {
  const std::string optimizer = rpc::optimizer_of(rule);
  prepare(optimizer);
  const auto changes = begin_change(state);
  std::deque<std::lock_guard<std::shared_mutex>> locks;
  const auto begin_writing = [&](Shard& shard) {
    locks.emplace_back(shard.rows_mutex_);
    shard.note_change();
  };
  begin_writing(*this);
  for (const auto& shard : state) begin_writing(*shard);
  for (Gradient& gradient : gradients) gradient.row = layout_->row_of(gradient.row);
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
  const auto changes = begin_change(state);
  for (Gradient& gradient : gradients) gradient.row = layout_->row_of(gradient.row);
  const uint64_t step = contents_.steps.contains(optimizer) ? contents_.steps.at(optimizer) + 1 : 1;
  const auto row =
      find_overflow(rule, step, world_size, std::move(gradients), parameters_of(optimizer, state));
  if (!row) return;
  refuse(
      "{}: the update would overflow float32 in the row of ID {} or in its optimizer's state, so "
      "no row was changed; scale the loss down, or lower lr",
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
  const RangeMap& ranges = layout_->space.ranges();
  const uint32_t part = *std::ranges::find_if(partitions_, [&](uint32_t each) {
    return row < layout_->first_rows[each] + ranges.size(each);
  });
  return layout_->space.id_at(ranges.start(part) + row - layout_->first_rows[part]);
}

void Shard::freeze(const std::string& checkpoint_id,
                   const std::function<void(const Contents&)>& save) {
  const std::lock_guard change(change_mutex_);
  save(contents_);
  const std::lock_guard lock(facts_mutex_);
  checkpoint_id_ = checkpoint_id;
}

std::optional<Shard::Contents> Shard::copy_of(const Contents& contents) const {
  Contents copy = contents;
  const auto replace = [&](Mapping& array) {
    const std::optional<Mapping> own = storage_.copy(table_, array.bytes());
    if (own) array = *own;
    return own.has_value();
  };
  const bool has_room = replace(copy.rows) && std::ranges::all_of(copy.state, [&](auto& state) {
                          return replace(state.second);
                        });
  return has_room ? std::optional(copy) : std::nullopt;
}

void Shard::describe(v1::ShardState& state) const {
  const std::lock_guard lock(facts_mutex_);
  state.mutable_info()->mutable_steps()->insert(contents_.steps.begin(), contents_.steps.end());
  if (is_as_initialized_ && initializer_) *state.mutable_initializer() = *initializer_;
  state.set_checkpoint_id(checkpoint_id_);
  state.set_generation(generation_);
  state.set_is_as_loaded(is_as_loaded_);
}

}  // namespace graphfeed::tables
