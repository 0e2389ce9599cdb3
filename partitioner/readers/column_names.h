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

// Whether the name starts like an edge's end, but may be an attribute of that end: "from_city".
bool is_doubtful_end(std::string_view name);
// Whether the names form a pair, such as "u" and "v", or "gene1" and "gene2".
bool are_named_as_pair(std::string_view one, std::string_view other);
// True for names such as "user", "user_id" or "userId", if the type is "user" or "users".
bool is_named_after(std::string_view name, std::string_view type);

struct Kinds {
  std::string one;
  std::string other;
  bool are_sure;  // "employee_id" and "supervisor_id" may be one kind after all.
};
// The kinds of thing that two names refer to, if they seem to differ, as "userId" and "movieId" do.
std::optional<Kinds> kinds_named(std::string_view one, std::string_view other);
bool is_label_name(std::string_view name);

}  // namespace graphfeed
