#pragma once

#include <vector>

#include "graphfeed/sampler/rows/row_gather.h"
#include "graphfeed/shm/batch_reader.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {

// A tensor of stored rows that a batch has yet to gather.
struct PendingRows {
  TensorKey key;
  RowList rows;

  ColumnId column() const;
  uint64_t size() const {
    return std::visit([](auto list) { return list.size(); }, rows);
  }
};

// Writes the pending rows' indexes to a preview. A preview is a batch that has been sampled ahead:
// it has the usual layout, but a list of indexes in place of each tensor of stored rows.
void write_to_preview(std::span<const PendingRows> pending, BatchWriter& preview);

// Copies a preview's finished tensors into a batch, and returns the pending rows, which point into
// the preview. The batch will have the same bytes as one that is built without a preview.
std::vector<PendingRows> start_from_preview(const BatchReader& preview, BatchWriter& batch);

}  // namespace graphfeed
