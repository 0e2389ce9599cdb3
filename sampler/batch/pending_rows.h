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

// A preview is a batch that has been sampled ahead. It is laid out as any other, but in place of
// each tensor of stored rows it has the list of their indexes. This writes those lists.
void write_to_preview(std::span<const PendingRows> pending, BatchWriter& preview);

// Starts a batch with all that its preview has ready, and returns the rest, which points into the
// preview. The batch will have the same bytes as one that is built in one go.
std::vector<PendingRows> start_from_preview(const BatchReader& preview, BatchWriter& batch);

}  // namespace graphfeed
