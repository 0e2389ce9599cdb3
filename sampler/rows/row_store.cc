#include "graphfeed/sampler/rows/row_store.h"

#include <set>

#include "graphfeed/common/os/paging.h"
#include "graphfeed/partition_book/names.h"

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
  std::set<std::string> tiered;
  std::set<std::string> wide;
  for (const auto& [id, column] : book_.columns()) {
    if (!has_tiers(id.kind)) continue;
    for (const uint32_t part : book_.held()) {
      for (const Piece& piece : book_.arrays().pieces_of(array_names::column(part, id))) {
        tiered.insert(piece.file);
        // Masks, weights and times have one number a row.
        if (column.row_bytes > sizeof(int64_t)) wide.insert(piece.file);
      }
    }
  }
  for (const auto& [file, memory] : book_.arrays().regions()) {
    const bool fits = room == Room::kForAll || (room == Room::kForEdges && !tiered.contains(file));
    const bool is_scanned = user_ == User::kServer && !wide.contains(file);
    set_paging(memory, fits ? Paging::kHuge : is_scanned ? Paging::kReadAround : Paging::kOnePage);
  }
  advised_ = room;
}

}  // namespace graphfeed
