#pragma once

#include <optional>
#include <string>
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

// Whether it starts as an end's does, and may yet be something that the end has: "from_city".
bool is_doubtful_end(std::string_view name);
// "u" and "v", "gene1" and "gene2".
bool are_named_as_pair(std::string_view one, std::string_view other);
// The two kinds of thing that such as "userId" and "movieId" name, if they are two.
std::optional<std::pair<std::string, std::string>> kinds_named(std::string_view one,
                                                               std::string_view other);
bool is_label_name(std::string_view name);

}  // namespace graphfeed
