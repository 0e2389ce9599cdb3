#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace graphfeed {

// A whole file, as format 1 and checkpoints list them: by its path from the top of the folder.
struct FileRecord {
  uint64_t bytes = 0;
  std::string xxh3;
};
using FileRecords = std::map<std::string, FileRecord>;

// Some whole rows of an array. Files never change, so versions share pieces.
struct Piece {
  std::string file;  // From the top of the folder.
  uint64_t offset = 0;
  uint64_t bytes = 0;
  std::string xxh3;
};

// An array's pieces are mapped side by side, so each must lie at the same place in a page of its
// file as it does in the array. This is the largest page that Linux has by default.
inline constexpr uint64_t kPiecePage = uint64_t{64} * 1024;

// What a manifest lists: the top-level arrays, or those of one partition.
struct Contents {
  // Zero for an array that is not listed, as an empty one never is.
  uint64_t bytes_of(const std::string& array) const;
  // Leaves out the files that no piece is in.
  void drop_unused_files();

  std::map<std::string, uint64_t> files;  // The size of each.
  std::map<std::string, std::vector<Piece>> arrays;
};

}  // namespace graphfeed
