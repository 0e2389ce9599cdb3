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

namespace graphfeed::tables {

// The rows of one table that one server owns, with their optimisers' state. They are mapped from
// files that have no name, so they may be larger than memory and leave nothing behind.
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

  // All zeroes. `folder` is where the files go.
  Shard(const PartitionBook& book, const v1::Table& table, std::vector<uint32_t> partitions,
        std::string folder);

  const std::vector<uint32_t>& partitions() const { return partitions_; }
  uint64_t row_bytes() const { return row_bytes_; }
  uint64_t row_count() const { return row_count_; }
  uint64_t byte_count() const;

  bool owns(uint32_t part) const { return first_rows_[part] != kNotOwned; }
  uint64_t first_row(uint32_t part) const { return first_rows_[part]; }
  const RowSpace& space() const { return space_; }
  // Empty for a node of another server's.
  std::optional<uint64_t> find_row(NodeIndex node) const {
    if (node >= ranges_.total()) return std::nullopt;
    const uint32_t part = ranges_.partition_of(node);
    return owns(part) ? std::optional(first_rows_[part] + node - ranges_.start(part))
                      : std::nullopt;
  }
  // Throws for such a node.
  std::vector<uint64_t> find_rows(std::span<const NodeIndex> nodes) const;

  // Tells these rows from those that the table had before a load. It is 0 until the first.
  uint64_t generation() const { return generation_; }

  // These three are for a shard that no other thread has yet.
  void set_generation(uint64_t generation) { generation_ = generation; }
  void initialize(const v1::Initializer& initializer);
  void restore(const std::string& checkpoint_id, const std::function<void(Contents&)>& fill);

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

  // Adds the steps, and what the rows are known to equal.
  void describe(v1::ShardState& state) const;

 private:
  static constexpr uint64_t kNotOwned = ~uint64_t{0};

  Mapping allocate(uint64_t row_bytes) const;
  void note_change();
  Parameters parameters_of(const std::string& optimizer, const StateShards& state) const;
  UserId id_of(uint64_t row) const;

  const RowSpace space_;
  const RangeMap& ranges_;
  const std::vector<uint32_t> partitions_;
  const std::string folder_;
  const std::string label_;
  const uint64_t row_bytes_;
  uint64_t row_count_ = 0;
  uint64_t generation_ = 0;
  std::vector<uint64_t> first_rows_;  // By partition.

  // Taken in this order, and a table's before those of its state. The first is held for a change or
  // a save, the second while rows are being read or written, and the third, briefly, for the maps
  // and for the fields after them.
  std::mutex change_mutex_;
  mutable std::shared_mutex rows_mutex_;
  mutable std::mutex facts_mutex_;
  Contents contents_;
  std::optional<v1::Initializer> initializer_;
  std::string checkpoint_id_;
  bool is_as_loaded_ = false;
};

}  // namespace graphfeed::tables
