#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graphfeed/tables/shard.h"

// One server's part in a save or a load. `table` is a position in the checkpoint's list.
namespace graphfeed::tables {

// Lists the files in `reply`.
void save_shard(const Book& book, const v1::Checkpoint& checkpoint, int table, Shard& shard,
                v1::ShardReply& reply);

// Fills a new shard from whichever files have its nodes. Throws unless each has just one row there,
// or has been appended since and may get its initial one.
void load_shard(const v1::Checkpoint& checkpoint, int table, Shard& shard);

}  // namespace graphfeed::tables
