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

// An error in one cell of a run of rows. A caller that knows the rows' origin adds the location.
struct CellError : Error {
  CellError(uint64_t row, const std::string& message)
      : Error(ErrorCode::kInvalidArgument, message), row(row) {}

  uint64_t row;
};

// Numbers distinct strings: provisionally as they arrive, and finally by their byte order, so that
// the result does not depend on the order of rows. Only number() is thread-safe.
class StringNumbering {
 public:
  // Strings of more than `most_bytes` in all are rejected with `complaint`.
  explicit StringNumbering(const Workspace& workspace, uint64_t most_bytes = UINT64_MAX,
                           std::string complaint = {});
  StringNumbering(const StringNumbering&) = delete;
  StringNumbering& operator=(const StringNumbering&) = delete;
  ~StringNumbering();

  // Returns provisional numbers. A null view is a missing value and gets -1. So does a new string
  // after close(), if `may_be_unknown`. Throws CellError.
  std::vector<int64_t> number(const std::vector<std::string_view>& strings, bool may_be_unknown);
  std::optional<int64_t> find(std::string_view string) const;
  // From here on, a new string that looks like a missing value, such as "NULL", is rejected.
  void doubt_missing_marks() { doubts_missing_marks_ = true; }
  // From here on, a new string is rejected, with `complaint` after it in the message.
  void close(std::string complaint);

  // Finds a string that differs from another only in Unicode composition. `compose` gives form NFC.
  std::optional<std::string> find_lookalike(
      const std::function<std::string(std::string_view)>& compose) const;

  // Maps rows of provisional numbers to final ones. Read the result only after finish().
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

// Whether the text marks a missing value: empty, "NA", "NULL" and the like.
bool is_missing_mark(std::string_view text);

}  // namespace graphfeed
