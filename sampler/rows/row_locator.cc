#include "graphfeed/sampler/rows/row_locator.h"

#include "graphfeed/sampler/rows/cache/row_cache.h"

namespace graphfeed {
namespace {

// Calls visit(rows, place_of). place_of(row) gives the row's partition and the index at which it is
// stored, which differs from `row` only in a shard with Column::Places.
template <typename Visit>
void with_places(const Column& column, const RowList& rows, Visit visit) {
  const RangeMap& ranges = *column.ranges;
  const auto own = [&](uint64_t row) { return std::pair(ranges.partition_of(row), row); };
  const auto moved = [&](uint64_t row) {
    const uint32_t part = ranges.partition_of(row);
    return std::pair(part, ranges.start(part) + column.place_of(part, row));
  };
  std::visit([&](auto list) { column.places.empty() ? visit(list, own) : visit(list, moved); },
             rows);
}

}  // namespace

const std::vector<RowLocator::Shard>& RowLocator::shards_of(ColumnId id,
                                                            const Residency* residency) {
  const uint32_t share =
      residency && has_tiers(id.kind) ? residency->columns().at(id)->share.load() : kWholeShare;
  auto& [known_share, shards] = shards_[id];
  if (std::exchange(known_share, share) == share && !shards.empty()) return shards;

  const Column& column = book_.column(id);
  shards.resize(book_.manifest().partition_count);
  if (follows_from_offsets(id.kind)) return shards;
  for (const uint32_t part : book_.held()) {
    const uint64_t start = column.ranges->start(part);
    const uint64_t size = column.stored_rows(part);
    if (size == 0) continue;
    shards[part] = {reinterpret_cast<uintptr_t>(column.shards[part]) - start * column.row_bytes,
                    start + rows_in_share(size, share), start, kBands / static_cast<double>(size),
                    0};
  }
  return shards;
}

void RowLocator::find_resident(ColumnId id, const RowList& rows, const Residency* residency,
                               LocatedRows& out) {
  const Shard* const shards = shards_of(id, residency).data();
  const Column& column = book_.column(id);
  const uint64_t row_bytes = column.row_bytes;
  with_places(column, rows, [&](auto list, auto place_of) {
    out.addresses.resize(list.size());
    out.missing.resize(list.size());
    const std::byte** const addresses = out.addresses.data();
    WantedRow* missing = out.missing.data();
    for (size_t position = 0; position < list.size(); ++position) {
      const uint64_t row = list[position];
      const auto [part, place] = place_of(row);
      const Shard& shard = shards[part];
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      addresses[position] = reinterpret_cast<const std::byte*>(shard.origin + place * row_bytes);
      *missing = {row, position};
      missing += place >= shard.resident_end;
    }
    out.missing.resize(missing - out.missing.data());
  });
}

void RowLocator::find_copies(const CachedColumn& copies, LocatedRows& located) {
  WantedRow* missing = located.missing.data();
  for (const WantedRow wanted : located.missing) {
    located.addresses[wanted.position] = copies.row(wanted.row);
    *missing = wanted;
    missing += !copies.has(wanted.row);
  }
  located.missing.resize(missing - located.missing.data());
}

void RowLocator::count_needs(ColumnId id, const RowList& rows, const Residency& residency) {
  if (!has_tiers(id.kind)) return;
  const std::vector<Shard>& shards = shards_of(id, &residency);
  std::array<uint64_t, kBands + 1> needs{};
  with_places(book_.column(id), rows, [&](auto list, auto place_of) {
    for (const uint64_t row : list) {
      const auto [part, place] = place_of(row);
      const Shard& shard = shards[part];
      const double band = static_cast<double>(place - shard.start) * shard.bands_per_row;
      ++needs[shard.first_band + static_cast<uint32_t>(band)];
    }
  });
  auto& shared = residency.columns().at(id)->needs;
  for (uint32_t band = 0; band < kBands; ++band) {
    if (needs[band] > 0) shared[band] += needs[band];
  }
}

}  // namespace graphfeed
