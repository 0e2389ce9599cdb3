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
// Whether it is such as "user", "user_id" or "userId" for the type "user" or "users".
bool is_named_after(std::string_view name, std::string_view type);

struct Kinds {
  std::string one;
  std::string other;
  bool are_sure;  // "employee_id" and "supervisor_id" may be one kind after all.
};
// The two kinds of thing that such as "userId" and "movieId" name, if they seem to be two.
std::optional<Kinds> kinds_named(std::string_view one, std::string_view other);
bool is_label_name(std::string_view name);

}  // namespace graphfeed
