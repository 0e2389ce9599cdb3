#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace graphfeed {

// A whole file's size and checksum. Format 1 and checkpoints list these by path within the folder.
struct FileRecord {
  uint64_t bytes = 0;
  std::string xxh3;
};
using FileRecords = std::map<std::string, FileRecord>;

// A range of whole rows of an array, within one file. Files never change, so versions share pieces.
struct Piece {
  std::string file;  // Relative to the partition folder.
  uint64_t offset = 0;
  uint64_t bytes = 0;
  std::string xxh3;
};

// An array's pieces are mapped side by side, so a piece's offset in its file must equal its offset
// in the array, modulo the page size. This is the largest default page size on Linux.
inline constexpr uint64_t kPiecePage = uint64_t{64} * 1024;

// What a manifest lists: the top-level arrays, or those of one partition.
struct Contents {
  // Zero for an array that is not listed. Empty arrays are never listed.
  uint64_t bytes_of(const std::string& array) const;
  // Removes the files that contain no piece.
  void drop_unused_files();

  std::map<std::string, uint64_t> files;  // The size of each.
  std::map<std::string, std::vector<Piece>> arrays;
};

}  // namespace graphfeed
