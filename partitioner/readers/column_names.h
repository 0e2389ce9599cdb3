#pragma once

#include <string_view>

namespace graphfeed {

// What a column's name says that it holds.
enum class Meaning {
  kUnknown,
  kSource,
  kDestination,
  kId,         // "id", "node_id".
  kSomeId,     // "paper_id": the row's own ID only if it comes first.
  kIndex,      // "index": likewise, and never an end of an edge.
  kRowNumber,  // What pandas writes first unless it is told not to.
  kEitherEnd,  // "user", "node1": usual for a header, though it does not say which end.
  kAttribute,  // "weight", "time": no end of an edge.
};

Meaning meaning_of(std::string_view name);

}  // namespace graphfeed
