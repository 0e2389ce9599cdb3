#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// About one cell of a run of rows. Whoever knows where those came from says so.
struct CellError : Error {
  CellError(uint64_t row, const std::string& message)
      : Error(ErrorCode::kInvalidArgument, message), row(row) {}

  uint64_t row;
};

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

  // The numbers for now, from any thread. A view of null is missing, and gets -1; so does a string
  // that comes too late, if it `may_be_unknown`. Throws CellError.
  std::vector<int64_t> number(const std::vector<std::string_view>& strings, bool may_be_unknown);
  std::optional<int64_t> find(std::string_view string) const;
  // From here on, a new string such as "NULL" is refused.
  void doubt_missing_marks() { doubts_missing_marks_ = true; }
  // From here on, a new string is refused with `complaint` after it.
  void close(std::string complaint);

  // One of two that differ only in how Unicode composes them. `compose` gives the form NFC.
  std::optional<std::string> find_lookalike(
      const std::function<std::string(std::string_view)>& compose) const;

  // The final numbers of integer rows. They can be read after finish().
  Rows renumbered(const Rows& rows) const;
  StringsInput finish();

 private:
  class Table;

  void check_new(std::string_view string, uint64_t row);

  const Workspace& workspace_;
  uint64_t room_;
  std::string complaint_;
  bool closed_ = false;
  bool doubts_missing_marks_ = false;
  std::unique_ptr<Table> table_;
  std::shared_ptr<LargeVector<int64_t>> final_numbers_;
};

std::vector<std::string> to_vector(const StringsInput& strings, const Workspace& workspace);

// Empty, "NA", "NULL" and their like.
bool is_missing_mark(std::string_view text);

}  // namespace graphfeed
