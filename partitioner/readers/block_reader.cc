#include "graphfeed/partitioner/readers/block_reader.h"

#include "graphfeed/common/text.h"

namespace graphfeed {

BlockReader::BlockReader(const std::string& path, const TextLayout& layout)
    : stream_(path), dialect_(layout.dialect) {
  while (rest_.size() <= layout.bytes_before_rows && stream_.read_more(rest_)) {
  }
  rest_.erase(0, layout.bytes_before_rows);
}

// A row that never ends goes out as it is, for the parser to refuse at its line.
std::optional<Block> BlockReader::next() {
  if (ended_) return std::nullopt;
  Block block;
  block.text.reserve(rest_.size() + kMiB + 2 * BlockParser::kPadding);
  block.text = rest_;
  size_t whole = 0;
  while (whole == 0 && !ended_) {
    ended_ = !stream_.read_more(block.text);
    whole = whole_rows(block.text, dialect_);
    if (whole > 0 || block.text.size() <= kLongestRow) continue;
    if (block.text.find('\n') == block.text.npos)
      refuse("a line is longer than {}", format_bytes(kLongestRow));
    whole = block.text.find('\n') + 1;
  }
  if (ended_) whole = (block.text += '\n').size();
  rest_ = block.text.substr(whole);
  block.text.resize(whole);
  block.text.append(BlockParser::kPadding, '\n');
  // Rows of empty cells at the file's end may begin in the block before the last.
  block.is_last = ended_ || stream_.position() == stream_.size();
  return block;
}

std::string locate(const std::string& path, const TextLayout& layout, uint64_t row) {
  BlockReader reader(path, layout);
  uint64_t line = layout.lines_before_rows + 1;
  while (const auto block = reader.next()) {
    BlockParser parser(layout.dialect, {});
    parser.parse(block->rows(), false, false, row);
    line += parser.lines;
    if (parser.stopped_early) break;
    row -= parser.rows;
  }
  return std::format("line {} of {}", line, quote(path));
}

}  // namespace graphfeed
