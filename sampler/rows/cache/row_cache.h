#pragma once

#include <bit>
#include <map>
#include <optional>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/control.pb.h"
#include "graphfeed/sampler/rows/cache/look_ahead_cache.h"

namespace graphfeed {

// Which of 64 consecutive nodes are cached, and how many earlier nodes are.
struct CacheWord {
  uint64_t members;
  uint64_t before;
};

// Copies of some rows that other servers hold, in order of node index.
struct CachedColumn {
  const CacheWord* directory;
  const std::byte* rows;
  uint64_t row_bytes;

  bool has(NodeIndex node) const { return directory[node / 64].members >> node % 64 & 1; }

  const std::byte* row(NodeIndex node) const {
    const CacheWord word = directory[node / 64];
    const uint64_t earlier = word.members & ((uint64_t{1} << node % 64) - 1);
    return rows + (word.before + std::popcount(earlier)) * row_bytes;
  }
};

// One process's mapping of its server's cache. It holds copies of other servers' rows, which never
// change once they are made, and optionally the look-ahead cache.
class RowCache {
 public:
  RowCache(const UniqueFd& file, const v1::RowCacheLayout& layout, const PartitionBook& book)
      : mapping_(Mapping::shared(file, 0, layout.size())) {
    for (const auto& column : layout.columns()) {
      const ColumnId id{ColumnKind::kNodeFeature, column.node_type(), column.feature()};
      columns_[id] = {reinterpret_cast<const CacheWord*>(mapping_.data() + column.directory()),
                      mapping_.data() + column.rows(), book.column(id).row_bytes};
    }
    if (layout.look_ahead() < layout.size())
      look_ahead_.emplace(mapping_.bytes().subspan(layout.look_ahead()));
  }

  // Null if no row of the column is cached.
  const CachedColumn* find(ColumnId id) const {
    const auto found = columns_.find(id);
    return found == columns_.end() ? nullptr : &found->second;
  }

  // Null if there is none.
  const LookAheadCache* look_ahead() const { return look_ahead_ ? &*look_ahead_ : nullptr; }

 private:
  Mapping mapping_;
  std::map<ColumnId, CachedColumn> columns_;
  std::optional<LookAheadCache> look_ahead_;
};

}  // namespace graphfeed
