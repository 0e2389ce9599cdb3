#include "graphfeed/sampler/rows/row_gather.h"

#include <algorithm>
#include <array>

#include "graphfeed/common/parallel.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/proto/rpc/row_reader.h"
#include "graphfeed/sampler/rows/local_rows.h"
#include "graphfeed/sampler/rows/row_cache.h"
#include "graphfeed/sampler/rows/row_copy.h"

namespace graphfeed {
namespace {

// Output this small is faster to write, and to read, through the processor's cache.
constexpr uint64_t kMostCachedBytes = 512 * kKiB;

struct Reply {
  Reply(const rpc::Channel& channel, const v1::FetchRowsRequest& request)
      : call(channel, rpc::kFetchRows, request, {.keep_payload = true}),
        rows([this] { return call.next_chunk(); }) {}

  rpc::Call call;
  rpc::RowReader rows;
};

}  // namespace

class RowGather::Pass {
 public:
  Pass(RowGather& gather, const RowCache* cache)
      : cluster_(gather.cluster_),
        book_(cluster_.book()),
        cache_(cache),
        wanted_(gather.wanted_),
        requests_(cluster_.holder_count()),
        replies_(cluster_.holder_count()) {
    wanted_.resize(cluster_.holder_count());
  }

  template <typename Row>
  void plan(ColumnId id, std::span<const Row> rows) {
    const RangeMap& ranges = *book_.column(id).ranges;
    const CachedColumn* cached = cache_ ? cache_->find(id) : nullptr;
    for (auto& share : wanted_) share.clear();
    // Cached rows go down as local, since a branch on that would be a coin toss.
    for (const Row row : rows) {
      const bool hit = cached && cached->has(row);
      cost_.cached_rows += hit;
      wanted_[cluster_.holder_of(ranges.partition_of(row)) * !hit].push_back(row);
    }
    for (uint32_t holder = Cluster::kLocal + 1; holder < wanted_.size(); ++holder) {
      if (wanted_[holder].empty()) continue;
      auto& selection = *requests_[holder].add_selections();
      selection.set_kind(static_cast<v1::FetchRowsRequest::Kind>(id.kind));
      selection.set_owner(id.owner);
      selection.set_feature(id.feature);
      selection.set_rows(rpc::pack<uint64_t>(wanted_[holder]));
      cost_.remote_rows += wanted_[holder].size();
    }
  }

  void send() {
    for (uint32_t holder = Cluster::kLocal + 1; holder < requests_.size(); ++holder) {
      if (requests_[holder].selections().empty()) continue;
      requests_[holder].set_partitioning_id(book_.manifest().partitioning_id);
      replies_[holder] = std::make_unique<Reply>(cluster_.channel(holder), requests_[holder]);
    }
  }

  template <typename Row>
  void copy(ColumnId id, std::span<const Row> rows, RowDestination out) {
    const Column& column = book_.column(id);
    const CachedColumn* cached = cache_ ? cache_->find(id) : nullptr;
    std::array<const std::byte*, kBlockRows> addresses;
    std::array<NodeIndex, kBlockRows> computed;
    for (size_t first = 0; first < rows.size(); first += kBlockRows) {
      const auto block = std::span(addresses).first(std::min(kBlockRows, rows.size() - first));
      for (size_t i = 0; i < block.size(); ++i) {
        const Row row = rows[first + i];
        const uint32_t holder = cluster_.holder_of(column.ranges->partition_of(row));
        if (holder != Cluster::kLocal) {
          block[i] = cached && cached->has(row) ? cached->row(row)
                                                : replies_[holder]->rows.next(column.row_bytes);
        } else if (follows_from_offsets(id.kind)) {
          computed[i] = compute_row(book_, id, row);
          block[i] = reinterpret_cast<const std::byte*>(&computed[i]);
        } else {
          block[i] = column.row(row);
        }
      }
      out.write(column, first, block);
      for (const auto& reply : replies_) {
        if (reply) reply->rows.release();
      }
    }
    stream_fence();
  }

  BatchCost finish() {
    for (const auto& reply : replies_) {
      if (!reply) continue;
      reply->rows.finish();
      cost_.remote_bytes += reply->call.bytes_moved();
      ++cost_.requests;
      cost_.round_trips = 1;
    }
    return cost_;
  }

 private:
  const Cluster& cluster_;
  const PartitionBook& book_;
  const RowCache* cache_;
  std::vector<Scratch<uint64_t>>& wanted_;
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
      const auto rest = rows.subspan(first * kBlockRows);
      const uint64_t count = std::min(kPieceBlocks, end - first) * kBlockRows;
      const Selection piece{column, rest.first(std::min<uint64_t>(count, rest.size())),
                            out + first * block_bytes, as_stored};
      own.gather({&piece, 1});
    }
  };
  for_runs_in_parallel(divide_up(rows.size(), kBlockRows), block_bytes, gather_blocks);
}

BatchCost RowGather::gather(std::span<const Selection> selections, const RowCache* cache) {
  const PartitionBook& book = cluster_.book();
  const auto for_each = [&](auto action) {
    for (const Selection& selection : selections) {
      if (book.column(selection.column).row_bytes == 0) continue;
      std::visit(
          [&](auto rows) {
            action(selection.column, rows,
                   RowDestination{selection.out, true, selection.as_stored});
          },
          selection.rows);
    }
  };
  if (book.holds_all()) {
    for_each([&](ColumnId id, auto rows, RowDestination out) {
      out.stream = rows.size() * out.row_bytes(book.column(id)) > kMostCachedBytes;
      read_local_rows(book, id, rows, out);
    });
    return {};
  }
  Pass pass(*this, cache);
  for_each([&](ColumnId id, auto rows, RowDestination) { pass.plan(id, rows); });
  pass.send();
  for_each([&](ColumnId id, auto rows, RowDestination out) { pass.copy(id, rows, out); });
  return pass.finish();
}

}  // namespace graphfeed
