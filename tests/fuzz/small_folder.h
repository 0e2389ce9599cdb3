#pragma once

#include <string>

#include "graphfeed/common/os/file.h"
#include "support/temporary_path.h"

namespace graphfeed::fuzz {

// A temporary folder of users and items in three partitions, one of which has no items.
// Nodes have the time "joined"; edges have the mask "seen", a "weight" and the time "when".
class SmallFolder {
 public:
  static constexpr uint32_t kParts = 3;

  // A hub has so many in-edges that they are searched and not scanned.
  SmallFolder(bool wide_indexes, bool with_hub);

  const std::string& path() const { return folder_.path(); }
  UniqueFd open_for_writing(const std::string& file) const;

 private:
  TemporaryPath folder_;
};

}  // namespace graphfeed::fuzz
