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
// It grows when a caller first comes with a later version of the graph. Callers name rows by keys,
// which stay the same: the partition, and the place within it.
//
// Thread-safe. A reader sees each row whole. A save holds up writers but not readers.
class Shard {
 public:
  // Of the tables that hold an optimiser's state, where it does not keep that in `Contents`.
  using StateShards = std::vector<std::shared_ptr<Shard>>;

  // Row i of a shard is that of the i-th node or edge of its partitions, taken in order.
  struct Contents {
    Mapping rows;
    std::map<std::string, Mapping> state;  // These two are by optimiser.
    std::map<std::string, uint64_t> steps;
  };

  // All zeroes.
  Shard(Book book, const v1::Table& table, std::vector<uint32_t> partitions, RowStorage storage);

  const std::vector<uint32_t>& partitions() const { return partitions_; }
  uint64_t row_bytes() const { return row_bytes_; }
  uint64_t row_count() const { return layout()->row_count; }
  uint64_t byte_count() const;
  // What gives new nodes their rows. Without one, they get zeroes.
  std::optional<v1::Initializer> initializer() const;
  void set_initializer(const v1::Initializer& initializer);

  // Where the rows of one version are.
  struct Layout {
    Layout(Book own_book, const v1::Table& table, std::span<const uint32_t> partitions);

    bool owns(uint32_t part) const { return first_rows[part] != kNotOwned; }
    uint64_t row_of(uint64_t key) const {
      return first_rows[key >> kPlaceBits] + (key & ((uint64_t{1} << kPlaceBits) - 1));
    }
    // Empty for a node of another server's.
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
  // The keys of nodes that have these indexes in `book`. Throws for one of another server's.
  std::vector<uint64_t> find_rows(const Book& book, std::span<const NodeIndex> nodes);

  // Tells these rows from those that the table had before a load. It is 0 until the first.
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
  // `check` comes after any wait, so that a write that was given up cannot land on a later one.
  void write(std::span<const uint64_t> rows, std::span<const std::byte* const> values,
             const InterruptCheck& check);

  // Takes the disk space for the optimiser's state, so that a step cannot fail halfway for it.
  void prepare(const std::string& optimizer);
  void apply(const v1::UpdateRule& rule, uint64_t world_size, std::vector<Gradient> gradients,
             const StateShards& state);
  // Changes nothing. Throws if `apply` would overflow.
  void rehearse(const v1::UpdateRule& rule, uint64_t world_size, std::vector<Gradient> gradients,
                const StateShards& state);

  // Nothing changes during `save`.
  void freeze(const std::string& checkpoint_id, const std::function<void(const Contents&)>& save);
  // Empty if memory has no room for it.
  std::optional<Contents> copy_of(const Contents& contents) const;

  // Adds the steps, and what the rows are known to equal.
  void describe(v1::ShardState& state) const;

 private:
  static constexpr uint64_t kNotOwned = ~uint64_t{0};
  static constexpr int kPlaceBits = 48;

  Mapping allocate(const Layout& layout, uint64_t row_bytes) const;
  // Takes the change_mutex_ of each, once all have one layout.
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

  // Taken in this order, and a table's before those of its state. The first is held for a change or
  // a save, the second while rows are being read or written, and the third, briefly, for the maps
  // and for the fields after them.
  std::mutex change_mutex_;
  mutable std::shared_mutex rows_mutex_;
  mutable std::mutex facts_mutex_;
  std::shared_ptr<const Layout> layout_;  // These two are replaced under all three.
  Contents contents_;
  std::optional<v1::Initializer> initializer_;
  bool is_as_initialized_ = false;
  std::string checkpoint_id_;
  bool is_as_loaded_ = false;
};

}  // namespace graphfeed::tables
