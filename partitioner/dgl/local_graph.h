#pragma once

#include <optional>

#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// One partition's structure, halo included, as int64 whose values have not been checked. All but
// `node_ids` have a row for each stored edge, in one order.
struct LocalGraph {
  Rows node_ids;  // Homogeneous, by local ID.
  Rows sources;   // Local IDs.
  Rows destinations;
  // Homogeneous, or -1 for a halo edge. GraphBolt's file may lack them.
  std::optional<Rows> edge_ids;
  std::optional<Rows> edge_types;
};

// `rows` as int64, if it is a flat list of `count` integers.
Rows integer_column(const Rows& rows, const std::string& what, uint64_t count);

// For each entry of a CSR or CSC matrix, the row that it is in. Throws on invalid offsets.
Rows expand_offsets(const Rows& offsets, uint64_t rows, uint64_t entries,
                    const Workspace& workspace);

// Calls `visit(row, value in first, value in second, ...)` for each row of some int64 columns.
template <typename Visit, typename... More>
void for_each_row(Workspace& workspace, Visit visit, const Rows& first, const More&... more) {
  for_each_block(first, [&](uint64_t start, const Array& block) {
    [[maybe_unused]] const auto read = [&](const Rows& column) {
      std::vector<uint64_t> values(block.rows());
      column.read(start, values.size(), values.data());
      return values;
    };
    const auto values = block.values<uint64_t>();
    [&](const auto&... others) {
      for (size_t i = 0; i < values.size(); ++i) visit(start + i, values[i], others[i]...);
    }(read(more)...);
    workspace.advance(block.rows());
  });
}

}  // namespace graphfeed::dgl
