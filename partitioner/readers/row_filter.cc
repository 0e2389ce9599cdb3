#include "graphfeed/partitioner/readers/row_filter.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <boost/unordered/unordered_flat_set.hpp>

#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

// With 128 bits, two different rows will in practice never have the same digest.
using Digest = std::pair<uint64_t, uint64_t>;

Rows digests_of(const std::vector<Rows>& columns, Workspace& workspace) {
  uint64_t row_bytes = 0;
  for (const Rows& column : columns) row_bytes += column.row_bytes();
  const uint64_t count = columns.front().count();
  const uint64_t step = divide_up(kMiB, row_bytes + sizeof(Digest));
  return spool(
      workspace, DType::kUInt64, {static_cast<int64_t>(count), 2}, [&](const ByteSink& sink) {
        std::vector<std::byte> rows(step * row_bytes);
        std::vector<std::byte> run;
        std::vector<Digest> digests;
        for (uint64_t first = 0; first < count; first += step) {
          digests.resize(std::min(step, count - first));
          uint64_t at = 0;
          for (const Rows& column : columns) {
            const uint64_t bytes = column.row_bytes();
            run.resize(digests.size() * bytes);
            column.read(first, digests.size(), run.data());
            for (uint64_t i = 0; i < digests.size(); ++i)
              std::copy_n(run.data() + i * bytes, bytes, rows.data() + i * row_bytes + at);
            at += bytes;
          }
          for (uint64_t i = 0; i < digests.size(); ++i) {
            const XXH128_hash_t hash = XXH3_128bits(rows.data() + i * row_bytes, row_bytes);
            digests[i] = {hash.low64, hash.high64};
          }
          sink(std::as_bytes(std::span(digests)));
          workspace.advance(digests.size());
        }
      });
}

}  // namespace

RowFilter::RowFilter(uint64_t count, Workspace& workspace) : workspace_(workspace), kept_(count) {
  workspace.require(count / 8, "the marks of rows to drop");
  is_dropped_ = std::make_shared<LargeVector<bool>>(count);
}

uint64_t RowFilter::drop(uint64_t row) {
  if ((*is_dropped_)[row]) return 0;
  (*is_dropped_)[row] = true;
  --kept_;
  return 1;
}

uint64_t RowFilter::drop_negative(const Rows& values) {
  workspace_.begin("finding rows to drop", values.count());
  uint64_t dropped = 0;
  for_each_block(as_integers(values, "the IDs"), [&](uint64_t row, const Array& block) {
    for (const int64_t value : block.values<int64_t>()) dropped += value < 0 ? drop(row) : 0, ++row;
    workspace_.advance(block.rows());
  });
  return dropped;
}

// Each pass handles as many of the digests as fit in memory.
uint64_t RowFilter::drop_repeated(const std::vector<Rows>& columns) {
  constexpr uint64_t kBytesPerDigest = 48;
  const uint64_t count = is_dropped_->size();
  const uint64_t room = std::max(workspace_.spare_memory() / 2, 4 * kMiB);
  const uint64_t passes = divide_up(count * kBytesPerDigest, room);
  workspace_.begin("finding repeated rows", (passes + 1) * count);
  const Rows digests = digests_of(columns, workspace_);
  uint64_t dropped = 0;
  for (uint64_t pass = 0; pass < passes; ++pass) {
    boost::unordered_flat_set<Digest, boost::hash<Digest>, std::equal_to<>, LargeAllocator<Digest>>
        seen;
    seen.reserve(count / passes + count / passes / 16);
    for_each_block(digests, [&](uint64_t row, const Array& block) {
      for (const Digest& digest : block.values<Digest>()) {
        if (digest.first % passes == pass && !(*is_dropped_)[row] && !seen.insert(digest).second)
          dropped += drop(row);
        ++row;
      }
      workspace_.advance(block.rows());
    });
  }
  return dropped;
}

Rows RowFilter::apply(const Rows& rows) const {
  if (rows.count() != is_dropped_->size() || kept_ == rows.count()) return rows;
  std::vector<int64_t> shape = rows.shape;
  shape.front() = static_cast<int64_t>(kept_);
  const uint64_t bytes = rows.row_bytes();
  workspace_.begin("dropping rows", rows.count());
  Rows kept = spool(workspace_, rows.dtype, shape, [&](const ByteSink& sink) {
    std::vector<std::byte> run;
    for_each_block(rows, [&](uint64_t first, const Array& block) {
      run.clear();
      for (uint64_t i = 0; i < block.rows(); ++i) {
        if (!(*is_dropped_)[first + i])
          run.insert(run.end(), block.data + i * bytes, block.data + (i + 1) * bytes);
      }
      sink(run);
      workspace_.advance(block.rows());
    });
  });
  kept.locator = [rows, is_dropped = is_dropped_](uint64_t row) {
    uint64_t original = 0;
    while (original < is_dropped->size() && ((*is_dropped)[original] || row-- > 0)) ++original;
    return rows.where(original);
  };
  return kept;
}

}  // namespace graphfeed
