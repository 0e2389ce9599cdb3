#include "graphfeed/sampler/rows/row_store.h"

#include <set>

#include "graphfeed/common/os/paging.h"

namespace graphfeed {

const Residency* RowStore::residency() const {
  if (!residency_) return nullptr;
  const Residency::Host& host = residency_->host();
  const Room room = !host.has_rows_on_disk    ? Room::kForAll
                    : host.is_short_of_memory ? Room::kShort
                                              : Room::kForEdges;
  if (advised_ != room) advise(room);
  return room == Room::kForAll ? nullptr : &*residency_;
}

void RowStore::advise(Room room) const {
  const std::lock_guard lock(mutex_);
  std::set<const std::byte*> tiered;
  std::set<const std::byte*> never_scanned;
  for (const auto& [id, column] : book_.columns()) {
    if (has_tiers(id.kind)) tiered.insert(column.shards.begin(), column.shards.end());
    // Masks, weights and times have one number a row.
    if (column.row_bytes > sizeof(int64_t))
      never_scanned.insert(column.shards.begin(), column.shards.end());
  }
  for (const auto& [name, file] : book_.files()) {
    const bool fits =
        room == Room::kForAll || (room == Room::kForEdges && !tiered.contains(file.data()));
    const bool is_scanned = user_ == User::kServer && !never_scanned.contains(file.data());
    set_paging(file, fits ? Paging::kHuge : is_scanned ? Paging::kReadAround : Paging::kOnePage);
  }
  advised_ = room;
}

}  // namespace graphfeed
