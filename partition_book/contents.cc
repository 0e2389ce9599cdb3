#include "graphfeed/partition_book/contents.h"

#include <set>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {

uint64_t Contents::bytes_of(const std::string& array) const {
  const auto found = arrays.find(array);
  uint64_t bytes = 0;
  for (size_t i = 0; found != arrays.end() && i < found->second.size(); ++i)
    bytes = saturating_add(bytes, found->second[i].bytes);
  return bytes;
}

void Contents::drop_unused_files() {
  std::set<std::string> used;
  for (const auto& [name, pieces] : arrays) {
    for (const Piece& piece : pieces) used.insert(piece.file);
  }
  std::erase_if(files, [&](const auto& file) { return !used.contains(file.first); });
}

}  // namespace graphfeed
