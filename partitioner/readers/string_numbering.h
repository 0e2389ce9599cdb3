#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Numbers distinct strings as they come, and in the end by their byte order, so that the result
// does not depend on the order of rows.
class StringNumbering {
 public:
  // Refuses, with `complaint`, strings of more than `most_bytes` in all.
  explicit StringNumbering(const Workspace& workspace, uint64_t most_bytes = UINT64_MAX,
                           std::string complaint = {});
  StringNumbering(const StringNumbering&) = delete;
  StringNumbering& operator=(const StringNumbering&) = delete;
  ~StringNumbering();

  // The number for now.
  int64_t number(std::string_view string);
  // From here on, a new string such as "NULL" is refused.
  void doubt_missing_marks() { doubts_missing_marks_ = true; }
  // From here on, a new string is refused with `complaint` after it.
  void close(std::string complaint);

  // The final numbers of int64 rows. They can be read after finish().
  Rows renumbered(const Rows& rows) const;
  StringsInput finish();

 private:
  struct Strings;

  std::string_view keep(std::string_view string);

  const Workspace& workspace_;
  uint64_t room_;
  std::string complaint_;
  bool closed_ = false;
  bool doubts_missing_marks_ = false;
  std::unique_ptr<Strings> strings_;
  std::shared_ptr<LargeVector<int64_t>> final_numbers_;
};

std::vector<std::string> to_vector(const StringsInput& strings, const Workspace& workspace);

}  // namespace graphfeed
