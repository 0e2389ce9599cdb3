#include "graphfeed/partitioner/readers/arrow/text/block_reader.h"

#include "graphfeed/common/text.h"

namespace graphfeed {

BlockReader::BlockReader(const std::shared_ptr<const DiskFile>& file, const TextLayout& layout)
    : stream_(file), dialect_(layout.dialect), block_bytes_(std::min(kMiB, 16 * file->size())) {
  while (rest_.size() <= layout.bytes_before_rows && stream_.read_more(rest_, 4 * kKiB)) {
  }
  rest_.erase(0, layout.bytes_before_rows);
}

// A row that never ends is passed on unchanged, so that the error can name its line.
std::optional<Block> BlockReader::next() {
  if (ended_) return std::nullopt;
  Block block;
  block.text.reserve(rest_.size() + block_bytes_ + 1);
  block.text = rest_;
  size_t whole = 0;
  while (whole == 0 && !ended_) {
    stream_.read_more(block.text, block_bytes_);
    // Rows of empty cells at the very end are ignored, so the last block must be marked as last.
    ended_ = !stream_.read_more(block.text, 1);
    const std::string_view lines = ended_ ? block.text : whole_lines(block.text);
    block.has_plain_quotes = has_plain_quotes(lines, dialect_);
    whole = block.has_plain_quotes || ended_ ? lines.size() : whole_rows(lines, dialect_);
    if (whole > 0 || block.text.size() <= kLongestRow) continue;
    if (lines.empty()) refuse_long_line();
    whole = lines.find_first_of("\r\n") + 1;
  }
  rest_ = block.text.substr(whole);
  block.text.resize(whole);
  block.is_last = ended_;
  return block;
}

void refuse_long_line() { refuse("a line is longer than {}", format_bytes(kLongestRow)); }

}  // namespace graphfeed
