#include "graphfeed/partitioner/dgl/local_graph.h"

#include <algorithm>
#include <utility>

#include "graphfeed/partitioner/dgl/damage.h"

namespace graphfeed::dgl {

Rows integer_column(const Rows& rows, const std::string& what, uint64_t count) {
  if (rows.shape.size() != 1 || !is_integer(rows.dtype))
    damaged("{} are not a flat list of integers", what);
  if (rows.count() != count) damaged("{} have {} values, and need {}", what, rows.count(), count);
  return cast(rows, DType::kInt64);
}

Rows expand_offsets(const Rows& offsets, uint64_t rows, uint64_t entries,
                    const Workspace& workspace) {
  const std::string what = "the matrix's offsets";
  const auto starts = std::make_shared<const LargeVector<int64_t>>(
      workspace.load<int64_t>(integer_column(offsets, what, saturating_add(rows, 1)), what));
  if (starts->front() != 0 || std::cmp_not_equal(starts->back(), entries) ||
      !std::ranges::is_sorted(*starts))
    damaged("{} do not rise from 0 to {}", what, entries);
  return runs_of(starts);
}

}  // namespace graphfeed::dgl
