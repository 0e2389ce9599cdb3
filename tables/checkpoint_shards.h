#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graphfeed/tables/shard.h"

// One server's part in a save or a load. `table` is a position in the checkpoint's list.
namespace graphfeed::tables {

// A shard's rows at the moment of a save.
struct ShardImage {
  std::shared_ptr<const Shard::Layout> layout;
  std::vector<uint32_t> partitions;
  uint64_t row_bytes;
  Shard::Contents contents;
};

// Lists the files in `reply`.
void write_image(const v1::Checkpoint& checkpoint, int table, const ShardImage& image,
                 v1::ShardReply& reply);

// Holds up the shard's writers while it is copied. If memory has no room for that, they wait for
// `write_now`, which gets the shard's own rows, and the result is empty.
std::optional<ShardImage> take_image(const Book& book, const v1::Checkpoint& checkpoint, int table,
                                     Shard& shard,
                                     const std::function<void(const ShardImage&)>& write_now);

// Fills a new shard from whichever files have its nodes. Throws unless each has just one row there,
// or has been appended since and may get its initial one.
void load_shard(const v1::Checkpoint& checkpoint, int table, Shard& shard);

}  // namespace graphfeed::tables
