#pragma once

#include <optional>
#include <string>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/partitioner/readers/block_parser.h"
#include "graphfeed/partitioner/readers/text_layout.h"
#include "graphfeed/partitioner/readers/text_stream.h"

namespace graphfeed {

inline constexpr uint64_t kLongestRow = 2 * kMiB;

// Whole rows, with BlockParser's padding after them.
struct Block {
  std::string_view rows() const { return {text.data(), text.size() - BlockParser::kPadding}; }

  std::string text;
  bool is_last = false;
};

// Cuts a text file's rows into blocks of about a megabyte.
class BlockReader {
 public:
  BlockReader(const std::string& path, const TextLayout& layout);

  const TextStream& stream() const { return stream_; }
  std::optional<Block> next();

 private:
  TextStream stream_;
  const Dialect& dialect_;
  std::string rest_;
  bool ended_ = false;
};

// `line 7 of "edges.csv"`. It reads the file again: lines are wanted only for errors, and keeping
// them would take memory.
std::string locate(const std::string& path, const TextLayout& layout, uint64_t row);

}  // namespace graphfeed
