#pragma once

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Records which rows of an input table to keep, with one bit for each.
class RowFilter {
 public:
  RowFilter(uint64_t count, Workspace& workspace);

  // Drops the rows whose integer in `values` is negative. Returns how many more rows are dropped.
  uint64_t drop_negative(const Rows& values);
  // Drops the rows that equal an earlier row in all of `columns`, and returns how many.
  uint64_t drop_repeated(const std::vector<Rows>& columns);

  // Returns the kept rows. An array with another row count is returned unchanged.
  Rows apply(const Rows& rows) const;

 private:
  uint64_t drop(uint64_t row);

  Workspace& workspace_;
  std::shared_ptr<LargeVector<bool>> is_dropped_;
  uint64_t kept_;
};

// Calls `change` with each of a feature's arrays, and keeps what it returns.
template <typename Change>
void change_rows(FeatureInput& feature, Change change) {
  feature.rows = change(feature.rows);
  for (std::optional<Rows>* rows : {&feature.ids, &feature.as_written}) {
    if (*rows) *rows = change(**rows);
  }
}

template <typename Change>
void change_rows(RelationInput& edges, Change change) {
  edges.sources = change(edges.sources);
  edges.destinations = change(edges.destinations);
  for (FeatureInput& feature : edges.features) change_rows(feature, change);
}

}  // namespace graphfeed
