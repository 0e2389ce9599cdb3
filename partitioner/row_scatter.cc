#include "graphfeed/partitioner/row_scatter.h"

#include <algorithm>
#include <bit>

namespace graphfeed {
namespace {

// Constant sizes let the commonest copies compile to one move.
void copy_row(std::byte* to, const std::byte* from, uint64_t bytes) {
  if (bytes == sizeof(uint32_t)) {
    std::memcpy(to, from, sizeof(uint32_t));
  } else if (bytes == sizeof(uint64_t)) {
    std::memcpy(to, from, sizeof(uint64_t));
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

RowScatter::RowScatter(Workspace& workspace, uint64_t count, uint64_t row_bytes)
    : workspace_(workspace), count_(count), row_bytes_(row_bytes), held_(count) {
  const uint64_t room = workspace.spare_memory() / 4 * 3;
  if (saturating_multiply(count, row_bytes) > room) {
    const uint64_t fitting = Buckets::fitting_size(workspace, count, row_bytes);
    bucket_shift_ = std::min(static_cast<int>(std::bit_width(fitting)) - 1, 32);
    const uint64_t bucket_rows = uint64_t{1} << bucket_shift_;
    buckets_.emplace(workspace, divide_up(count, bucket_rows), sizeof(uint32_t) + row_bytes, count);
    held_ = std::max(std::min(workspace.spare_memory() / 4 * 3 / row_bytes, count) >> bucket_shift_,
                     uint64_t{1})
            << bucket_shift_;
  }
  rows_ = workspace.allocate<std::byte>(held_ * row_bytes, "the rows to put in order");
}

void RowScatter::place_all(const Rows& rows, const Rows& positions) {
  if (row_bytes_ == 0) return;
  std::vector<uint64_t> targets;
  for_each_block(rows, [&](uint64_t first, const Array& block) {
    targets.resize(block.rows());
    positions.read(first, targets.size(), targets.data());
    for (size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] < count_) copy_row(place(targets[i]), block.data + i * row_bytes_, row_bytes_);
    }
    workspace_.advance(block.rows());
  });
}

void RowScatter::drain(const ByteSink& sink) {
  const uint64_t rows_at_once = uint64_t{1} << bucket_shift_;
  sink(std::span(rows_).first(std::min(held_, count_) * row_bytes_));
  for (uint64_t first = held_; first < count_; first += rows_at_once) {
    buckets_->discard_before(first >> bucket_shift_);
    std::fill_n(rows_.begin(), rows_at_once * row_bytes_, std::byte{0});
    buckets_->for_each_run(first >> bucket_shift_, [&](std::span<const std::byte> run) {
      for (size_t at = 0; at < run.size(); at += sizeof(uint32_t) + row_bytes_) {
        uint32_t within = 0;
        std::memcpy(&within, &run[at], sizeof(within));
        copy_row(&rows_[within * row_bytes_], &run[at + sizeof(within)], row_bytes_);
      }
    });
    sink(std::span(rows_).first(std::min(rows_at_once, count_ - first) * row_bytes_));
    workspace_.advance();
  }
}

Rows spool(const Workspace& workspace, DType dtype, const std::vector<int64_t>& shape,
           const std::function<void(const ByteSink&)>& fill) {
  const auto file = workspace.scratch_file();
  fill([&](std::span<const std::byte> bytes) { file->append(bytes); });
  return rows_in(file, 0, dtype, shape);
}

Rows spool(Workspace& workspace, const Rows& rows) {
  Rows kept = spool(workspace, rows.dtype, rows.shape, [&](const ByteSink& sink) {
    for_each_block(rows, [&](uint64_t, const Array& block) {
      sink(block.bytes());
      workspace.advance(block.rows());
    });
  });
  kept.locator = rows.locator;
  return kept;
}

Rows scatter(Workspace& workspace, const Rows& rows, const Rows& positions, uint64_t count) {
  RowScatter scattered(workspace, count, rows.row_bytes());
  scattered.place_all(rows, positions);
  std::vector<int64_t> shape = rows.shape;
  shape.front() = static_cast<int64_t>(count);
  return spool(workspace, rows.dtype, shape, [&](const ByteSink& sink) { scattered.drain(sink); });
}

}  // namespace graphfeed
