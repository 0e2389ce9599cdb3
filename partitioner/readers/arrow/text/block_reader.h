#pragma once

#include <optional>
#include <string>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/partitioner/readers/arrow/text/text_layout.h"
#include "graphfeed/partitioner/readers/arrow/text/text_stream.h"

namespace graphfeed {

inline constexpr uint64_t kLongestRow = 2 * kMiB;

// A piece of a text file that holds only whole rows.
struct Block {
  std::string text;
  bool has_plain_quotes = false;
  bool is_last = false;
};

// Splits a text file's rows into blocks. Reading the file again gives the same blocks.
class BlockReader {
 public:
  BlockReader(const std::shared_ptr<const DiskFile>& file, const TextLayout& layout);

  uint64_t position() const { return stream_.position(); }
  std::optional<Block> next();

 private:
  TextStream stream_;
  const Dialect& dialect_;
  uint64_t block_bytes_;
  std::string rest_;
  bool ended_ = false;
};

[[noreturn]] void refuse_long_line();

}  // namespace graphfeed
