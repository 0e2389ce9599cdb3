#pragma once

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Which rows of a table to keep. It takes a bit for each.
class RowFilter {
 public:
  RowFilter(uint64_t count, Workspace& workspace);

  // Both return how many more rows they drop. The first takes integers.
  uint64_t drop_negative(const Rows& values);
  // Those that equal an earlier one in all of `columns`.
  uint64_t drop_repeated(const std::vector<Rows>& columns);

  // Rows of another count are about something else, and stay as they are.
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
