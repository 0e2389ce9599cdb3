#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graphfeed/tables/shard.h"

// One server's part in a save or a load. `table` is a table's number in the checkpoint's list.
namespace graphfeed::tables {

// A snapshot of a shard, for a save.
struct ShardImage {
  std::shared_ptr<const Shard::Layout> layout;
  std::vector<uint32_t> partitions;
  uint64_t row_bytes;
  Shard::Contents contents;
};

// Writes the snapshot's files, and lists them in `reply`.
void write_image(const v1::Checkpoint& checkpoint, int table, const ShardImage& image,
                 v1::ShardReply& reply);

// Copies the shard, and blocks its writers meanwhile. If memory has no room for a copy, it calls
// `write_now` with the live rows instead, while writers wait, and returns nothing.
std::optional<ShardImage> take_image(const Book& book, const v1::Checkpoint& checkpoint, int table,
                                     Shard& shard,
                                     const std::function<void(const ShardImage&)>& write_now);

// Fills a new shard from the files that have its rows. Throws unless each node or edge has exactly
// one saved row, or was appended since the save and may be initialised.
void load_shard(const v1::Checkpoint& checkpoint, int table, Shard& shard);

}  // namespace graphfeed::tables
