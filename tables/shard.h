#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/common/interrupt.h"
#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/table_control.pb.h"
#include "graphfeed/tables/optimizers.h"
#include "graphfeed/tables/row_space.h"
#include "graphfeed/tables/row_storage.h"

namespace graphfeed::tables {

// A version of the graph.
using Book = std::shared_ptr<const PartitionBook>;

// The rows of one table that one server owns, with their optimisers' state.
//
// A shard grows when it is first called with a later version of the graph. Callers name rows by
// keys, which growth does not change: the partition, and the place within it.
//
// Thread-safe. A reader never sees a half-written row. A save blocks writers but not readers.
class Shard {
 public:
  // The shards of an optimiser's state tables, if it does not keep its state in `Contents`.
  using StateShards = std::vector<std::shared_ptr<Shard>>;

  // Row i of a shard is that of the i-th node or edge of its partitions, taken in order.
  struct Contents {
    Mapping rows;
    std::map<std::string, Mapping> state;  // These two are by optimiser.
    std::map<std::string, uint64_t> steps;
  };

  // The rows start as zeroes.
  Shard(Book book, const v1::Table& table, std::vector<uint32_t> partitions, RowStorage storage);

  const std::vector<uint32_t>& partitions() const { return partitions_; }
  uint64_t row_bytes() const { return row_bytes_; }
  uint64_t row_count() const { return layout()->row_count; }
  uint64_t byte_count() const;
  // Initialises appended nodes' rows. Without an initializer, they are zeroes.
  std::optional<v1::Initializer> initializer() const;
  void set_initializer(const v1::Initializer& initializer);

  // Where the rows of one version are.
  struct Layout {
    Layout(Book own_book, const v1::Table& table, std::span<const uint32_t> partitions);

    bool owns(uint32_t part) const { return first_rows[part] != kNotOwned; }
    uint64_t row_of(uint64_t key) const {
      return first_rows[key >> kPlaceBits] + (key & ((uint64_t{1} << kPlaceBits) - 1));
    }
    // Empty for a node that another server owns.
    std::optional<uint64_t> find_key(NodeIndex node) const {
      const RangeMap& ranges = space.ranges();
      if (node >= ranges.total()) return std::nullopt;
      const uint32_t part = ranges.partition_of(node);
      return owns(part) ? std::optional(uint64_t{part} << kPlaceBits | (node - ranges.start(part)))
                        : std::nullopt;
    }

    Book book;
    RowSpace space;
    std::vector<uint64_t> first_rows;  // By partition.
    uint64_t row_count = 0;
  };
  std::shared_ptr<const Layout> layout() const;

  void grow_to(const Book& book);
  // Returns the keys of the nodes with these indexes in `book`. Throws if another server owns one.
  std::vector<uint64_t> find_rows(const Book& book, std::span<const NodeIndex> nodes);

  // Distinguishes these rows from those that the table had before a load. 0 until the first load.
  uint64_t generation() const { return generation_; }

  // These three are for a shard that no other thread has yet.
  void set_generation(uint64_t generation) { generation_ = generation; }
  void initialize();
  void restore(const std::string& checkpoint_id, const std::function<void(Contents&)>& fill);

  // Gives a run of a partition's rows their initial values. They must be zeroes.
  void fill_rows(const Layout& layout, const Mapping& rows, uint32_t part, uint64_t first,
                 uint64_t end) const;

  // Row i goes to place i of `out`, or to places[i] if they are given.
  void read(std::span<const uint64_t> rows, std::byte* out,
            std::span<const uint64_t> places = {}) const;
  // `check` runs after any wait, so that an abandoned write cannot overwrite a later one.
  void write(std::span<const uint64_t> rows, std::span<const std::byte* const> values,
             const InterruptCheck& check);

  // Allocates the optimiser's state, so that an update cannot fail halfway for lack of space.
  void prepare(const std::string& optimizer);
  void apply(const v1::UpdateRule& rule, uint64_t world_size, std::vector<Gradient> gradients,
             const StateShards& state);
  // Changes nothing. Throws if `apply` would overflow.
  void rehearse(const v1::UpdateRule& rule, uint64_t world_size, std::vector<Gradient> gradients,
                const StateShards& state);

  // Calls `save` with the contents, and blocks all changes until it returns.
  void freeze(const std::string& checkpoint_id, const std::function<void(const Contents&)>& save);
  // Empty if memory has no room for it.
  std::optional<Contents> copy_of(const Contents& contents) const;

  // Adds the counts of updates, and the checkpoint or initializer that the rows still match.
  void describe(v1::ShardState& state) const;

 private:
  static constexpr uint64_t kNotOwned = ~uint64_t{0};
  static constexpr int kPlaceBits = 48;

  Mapping allocate(const Layout& layout, uint64_t row_bytes) const;
  // Grows this shard and its state shards to one version, and locks the change_mutex_ of each.
  std::vector<std::unique_lock<std::mutex>> begin_change(const StateShards& state);
  void note_change();
  Parameters parameters_of(const std::string& optimizer, const StateShards& state) const;
  UserId id_of(uint64_t row) const;

  const v1::Table table_;
  const std::vector<uint32_t> partitions_;
  const RowStorage storage_;
  const std::string label_;
  const uint64_t row_bytes_;
  uint64_t generation_ = 0;

  // Lock these in this order, and a table's before those of its state tables. The first is held for
  // a change or a save, the second while rows are read or written, and the third, briefly, for the
  // maps in `contents_` and the fields after it.
  std::mutex change_mutex_;
  mutable std::shared_mutex rows_mutex_;
  mutable std::mutex facts_mutex_;
  std::shared_ptr<const Layout> layout_;  // This and the next are replaced under all three mutexes.
  Contents contents_;
  std::optional<v1::Initializer> initializer_;
  bool is_as_initialized_ = false;
  std::string checkpoint_id_;
  bool is_as_loaded_ = false;
};

}  // namespace graphfeed::tables
