#include "graphfeed/sampler/rows/row_gather.h"

#include <algorithm>

#include "graphfeed/common/parallel.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/proto/rpc/row_reader.h"
#include "graphfeed/sampler/rows/cache/row_cache.h"
#include "graphfeed/sampler/rows/local_rows.h"
#include "graphfeed/sampler/rows/row_store.h"

namespace graphfeed {
namespace {

// Output this small is faster to write, and to read, through the processor's cache.
constexpr uint64_t kMostCachedBytes = 512 * kKiB;
// How many rows ahead the look-ahead cache's index and notes are prefetched.
constexpr size_t kKeysAhead = 16;

struct Reply {
  Reply(const rpc::Channel& channel, const v1::FetchRowsRequest& request)
      : call(channel, rpc::kFetchRows, request, {.keep_payload = true}),
        rows([this] { return call.next_chunk(); }) {}

  rpc::Call call;
  rpc::RowReader rows;
};

RowDestination destination_of(const RowGather::Selection& selection, const Column& column) {
  RowDestination destination{.data = selection.out, .as_stored = selection.as_stored};
  destination.stream = !selection.is_read_soon &&
                       selection.size() * destination.row_bytes(column) > kMostCachedBytes;
  return destination;
}

}  // namespace

class RowGather::Pass {
 public:
  Pass(RowGather& gather, std::optional<uint32_t> ticket)
      : cluster_(gather.cluster_),
        book_(cluster_.book()),
        locator_(gather.locator_),
        wanted_(gather.wanted_),
        residency_(cluster_.residency()),
        cache_(cluster_.store() ? cluster_.store()->cache() : nullptr),
        ticket_(ticket),
        requests_(cluster_.holder_count()),
        replies_(cluster_.holder_count()) {
    wanted_.resize(cluster_.holder_count());
  }

  void announce(const Selection& selection, Work& work) {
    const LookAheadCache* cache = look_ahead_for(selection.column);
    if (!cache) return;
    locate(selection, work);
    const auto column = LookAheadCache::key_of(selection.column);
    for (const WantedRow& wanted : work.missing)
      cache->note(LookAheadCache::key_of(column, wanted.row), *ticket_);
  }

  void plan(const Selection& selection, Work& work) {
    locate(selection, work);
    if (residency_) locator_.count_needs(selection.column, selection.rows, *residency_);
    work.copies.clear();
    if (const LookAheadCache* cache = look_ahead_for(selection.column))
      find_kept(*cache, selection.column, work);
    divide_missing(selection.column, work);
  }

  void send() {
    for (uint32_t holder = Cluster::kLocal + 1; holder < requests_.size(); ++holder) {
      if (requests_[holder].selections().empty()) continue;
      requests_[holder].set_partitioning_id(book_.manifest().partitioning_id);
      replies_[holder] = std::make_unique<Reply>(cluster_.channel(holder), requests_[holder]);
    }
  }

  void copy(const Selection& selection, Work& work) {
    const Column& column = book_.column(selection.column);
    const RowDestination destination = destination_of(selection, column);
    const Keeper keeper = keeper_for(selection.column);
    const std::span addresses(work.addresses);
    const std::vector<std::byte> blank(work.on_disk.empty() ? 0 : column.row_bytes);
    for (const WantedRow& wanted : work.on_disk) addresses[wanted.position] = blank.data();

    auto remote = work.missing.begin();
    for (size_t first = 0; first < addresses.size(); first += kBlockRows) {
      const auto block = addresses.subspan(first, std::min(kBlockRows, addresses.size() - first));
      const auto arrived = remote;
      for (; remote != work.missing.end() && remote->position < first + block.size(); ++remote)
        addresses[remote->position] =
            replies_[holder_of(column, remote->row)]->rows.next(column.row_bytes);
      destination.write(column, first, block);
      for (auto wanted = arrived; keeper.cache && wanted != remote; ++wanted)
        keeper.offer(wanted->row, addresses[wanted->position]);
      for (const auto& reply : replies_) {
        if (reply) reply->rows.release();
      }
    }
    stream_fence();
  }

  void read_from_disk(const Selection& selection, Work& work) {
    if (work.on_disk.empty()) return;
    const Column& column = book_.column(selection.column);
    const RowDestination destination{.data = selection.out, .as_stored = selection.as_stored};
    const Keeper keeper = keeper_for(selection.column);
    cost_ += cluster_.store()->disk().read(selection.column, work.on_disk,
                                           [&](const WantedRow& wanted, const std::byte* row) {
                                             destination.write(column, wanted.position, {&row, 1});
                                             if (keeper.cache) keeper.offer(wanted.row, row);
                                           });
  }

  BatchCost finish() {
    for (const auto& reply : replies_) {
      if (!reply) continue;
      reply->rows.finish();
      cost_.remote_bytes += reply->call.bytes_moved();
      ++cost_.requests;
      cost_.round_trips = 1;
    }
    if (residency_) {
      Residency::Host& host = residency_->host();
      host.memory_rows += cost_.memory_rows;
      host.disk_rows += cost_.disk_rows;
      host.disk_reads += cost_.disk_reads;
      host.disk_bytes += cost_.disk_bytes;
    }
    return cost_;
  }

 private:
  // Keeps those rows of one column that later batches need.
  struct Keeper {
    const LookAheadCache* cache;  // Null if none is to be kept.
    LookAheadCache::Key column;
    uint64_t row_bytes;
    uint32_t ticket;

    void offer(uint64_t row, const std::byte* bytes) const {
      const auto key = LookAheadCache::key_of(column, row);
      if (cache->is_needed_after(key, ticket)) cache->keep(key, {bytes, row_bytes});
    }
  };

  // Only node features are kept: batches share many nodes, but few edges.
  const LookAheadCache* look_ahead_for(ColumnId id) const {
    return cache_ && id.kind == ColumnKind::kNodeFeature ? cache_->look_ahead() : nullptr;
  }

  Keeper keeper_for(ColumnId id) const {
    return {ticket_ ? look_ahead_for(id) : nullptr, LookAheadCache::key_of(id),
            book_.column(id).row_bytes, ticket_.value_or(0)};
  }

  uint32_t holder_of(const Column& column, uint64_t row) const {
    return cluster_.holder_of(column.ranges->partition_of(row));
  }

  void locate(const Selection& selection, Work& work) {
    locator_.find_resident(selection.column, selection.rows, residency_, work);
    const uint64_t not_resident = work.missing.size();
    if (const CachedColumn* copies = cache_ ? cache_->find(selection.column) : nullptr)
      RowLocator::find_copies(*copies, work);
    cost_.memory_rows += selection.size() - not_resident;
    cost_.cached_rows += not_resident - work.missing.size();
  }

  void find_kept(const LookAheadCache& cache, ColumnId id, Work& work) {
    const Keeper keeper = keeper_for(id);
    const auto key_at = [&](size_t i) {
      return LookAheadCache::key_of(keeper.column, work.missing[i].row);
    };
    // Only the part that is filled gets touched. A list with repeated rows may find more rows than
    // the cache holds, and the rest are then fetched.
    work.copies.resize(std::min(work.missing.size(), cache.capacity() / keeper.row_bytes) *
                       keeper.row_bytes);
    std::span<std::byte> room(work.copies);
    std::vector<WantedRow> found;
    size_t still_missing = 0;
    for (size_t i = 0; i < work.missing.size(); ++i) {
      if (i + kKeysAhead < work.missing.size()) {
        cache.prefetch_place(key_at(i + kKeysAhead));
        cache.prefetch_note(key_at(i + kKeysAhead));
      }
      const std::byte* entry = room.empty() ? nullptr : cache.find(key_at(i), keeper.row_bytes);
      if (entry && LookAheadCache::copy(key_at(i), entry, room.first(keeper.row_bytes))) {
        work.addresses[found.emplace_back(work.missing[i]).position] = room.data();
        room = room.subspan(keeper.row_bytes);
      } else {
        work.missing[still_missing++] = work.missing[i];
      }
    }
    work.missing.resize(still_missing);
    cost_.cached_rows += found.size();
    cost_.reused_rows += found.size();
    // Renew the found rows only after all are read, since writing overwrites the oldest entries.
    for (size_t i = 0; keeper.cache && i < found.size(); ++i)
      keeper.offer(found[i].row, work.addresses[found[i].position]);
  }

  // Divides the missing rows among the other servers, the disk, and computation from the offsets.
  void divide_missing(ColumnId id, Work& work) {
    const Column& column = book_.column(id);
    for (auto& share : wanted_) share.clear();
    work.on_disk.clear();
    auto remote = work.missing.begin();
    for (const WantedRow wanted : work.missing) {
      const uint32_t holder = holder_of(column, wanted.row);
      if (holder == Cluster::kLocal) {
        work.on_disk.push_back(wanted);
      } else {
        wanted_[holder].push_back(wanted.row);
        *remote++ = wanted;
      }
    }
    work.missing.erase(remote, work.missing.end());
    cost_.remote_rows += work.missing.size();
    if (follows_from_offsets(id.kind)) compute(id, work);

    for (uint32_t holder = Cluster::kLocal + 1; holder < wanted_.size(); ++holder) {
      if (wanted_[holder].empty()) continue;
      auto& selection = *requests_[holder].add_selections();
      selection.set_kind(static_cast<v1::FetchRowsRequest::Kind>(id.kind));
      selection.set_owner(id.owner);
      selection.set_feature(id.feature);
      selection.set_rows(rpc::pack<uint64_t>(wanted_[holder]));
    }
  }

  void compute(ColumnId id, Work& work) {
    work.copies.resize(work.on_disk.size() * sizeof(uint64_t));
    auto* value = reinterpret_cast<uint64_t*>(work.copies.data());
    for (const WantedRow& wanted : work.on_disk) {
      *value = compute_row(book_, id, wanted.row);
      work.addresses[wanted.position] = reinterpret_cast<const std::byte*>(value++);
    }
    cost_.memory_rows += work.on_disk.size();
    work.on_disk.clear();
  }

  const Cluster& cluster_;
  const PartitionBook& book_;
  RowLocator& locator_;
  std::vector<Scratch<uint64_t>>& wanted_;
  const Residency* const residency_;
  const std::shared_ptr<const RowCache> cache_;
  const std::optional<uint32_t> ticket_;
  std::vector<v1::FetchRowsRequest> requests_;  // These two are by holder.
  std::vector<std::unique_ptr<Reply>> replies_;
  BatchCost cost_;
};

void RowGather::gather_in_pieces(const Cluster& cluster, ColumnId column,
                                 std::span<const uint64_t> rows, std::byte* out, bool as_stored) {
  constexpr uint64_t kPieceBlocks = 512;
  const uint64_t block_bytes =
      kBlockRows * RowDestination{.as_stored = as_stored}.row_bytes(cluster.book().column(column));
  const auto gather_blocks = [&](uint64_t first, uint64_t end) {
    RowGather own(cluster);
    for (; first < end; first += kPieceBlocks) {
      check_still_wanted();
      const auto rest = rows.subspan(first * kBlockRows);
      const uint64_t count = std::min(kPieceBlocks, end - first) * kBlockRows;
      const Selection piece{column, rest.first(std::min<uint64_t>(count, rest.size())),
                            out + first * block_bytes, as_stored};
      own.gather({&piece, 1});
    }
  };
  for_runs_in_parallel(divide_up(rows.size(), kBlockRows), block_bytes, gather_blocks);
}

void RowGather::announce(std::span<const Selection> selections, uint32_t ticket) {
  if (work_.empty()) work_.emplace_back();
  Pass pass(*this, ticket);
  for (const Selection& selection : selections) pass.announce(selection, work_.front());
}

BatchCost RowGather::gather(std::span<const Selection> selections, std::optional<uint32_t> ticket) {
  const PartitionBook& book = cluster_.book();
  const auto for_each = [&](auto action) {
    if (work_.size() < selections.size()) work_.resize(selections.size());
    for (size_t i = 0; i < selections.size(); ++i) {
      if (selections[i].size() > 0 && book.column(selections[i].column).row_bytes > 0)
        action(selections[i], work_[i]);
    }
  };
  if (!cluster_.has_peers() && !cluster_.residency()) {
    BatchCost cost;
    for_each([&](const Selection& selection, Work&) {
      const RowDestination out = destination_of(selection, book.column(selection.column));
      std::visit([&](auto rows) { read_local_rows(book, selection.column, rows, out); },
                 selection.rows);
      cost.memory_rows += selection.size();
    });
    return cost;
  }
  Pass pass(*this, ticket);
  for_each(std::bind_front(&Pass::plan, &pass));
  pass.send();
  for_each(std::bind_front(&Pass::copy, &pass));
  for_each(std::bind_front(&Pass::read_from_disk, &pass));
  return pass.finish();
}

}  // namespace graphfeed
