#pragma once

#include <string>

#include "graphfeed/common/os/file.h"
#include "support/temporary_path.h"

namespace graphfeed::fuzz {

struct FolderShape {
  bool wide_indexes = false;
  // A hub has so many in-edges that they are searched and not scanned, and that their long rows
  // stay where they are in an append.
  bool with_hub = false;
  // Items list their relations, some of which are empty, and most users have no edge.
  bool sparse = false;
  // Twice, with new users, new edges and removed edges.
  bool appended = false;
  // A copy of the sample of format 1, whatever the rest says.
  bool format_1 = false;
};

// A temporary folder of users and items in three partitions, one of which has no items.
// Nodes have the time "joined"; edges have the mask "seen", a "weight" and the time "when".
// One that is sparse or appended has out-edges too.
class SmallFolder {
 public:
  static constexpr uint32_t kParts = 3;

  explicit SmallFolder(const FolderShape& shape);

  const std::string& path() const { return folder_.path(); }
  UniqueFd open_for_writing(const std::string& file) const;

 private:
  TemporaryPath folder_;
};

}  // namespace graphfeed::fuzz
