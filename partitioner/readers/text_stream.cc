#include "graphfeed/partitioner/readers/text_stream.h"

#include <zlib.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/os/file.h"

namespace graphfeed {

TextStream::TextStream(const std::string& path)
    : file_(nullptr, gzclose), size_(size_of_file(open_for_reading(path))) {
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) fail_errno("it cannot be opened");
  gzbuffer(file_.get(), 128 * kKiB);
  append_bytes(waiting_);
  if (waiting_.starts_with("\xFF\xFE") || waiting_.starts_with("\xFE\xFF")) {
    utf16_mark_ = waiting_.front();
    waiting_.erase(0, 2);
  } else if (waiting_.starts_with("\xEF\xBB\xBF")) {
    waiting_.erase(0, 3);
  }
}

bool TextStream::is_compressed() const { return gzdirect(file_.get()) == 0; }

uint64_t TextStream::position() const { return gzoffset(file_.get()); }

bool TextStream::append_bytes(std::string& bytes) {
  const size_t before = bytes.size();
  const uint64_t wanted = size_ < kMiB && !is_compressed() ? size_ + 1 : kMiB;
  bytes.resize(before + wanted);
  const int count = gzread(file_.get(), &bytes[before], wanted);
  int code = Z_OK;
  const std::string_view cause = gzerror(file_.get(), &code);
  if (code == Z_ERRNO) fail_errno("it cannot be read");
  if (code != Z_OK) {
    fail(ErrorCode::kDamagedData, "its gzip data is cut short or damaged{}",
         cause.substr(std::min(cause.rfind(": "), cause.size())));
  }
  bytes.resize(before + count);
  return count > 0;
}

void TextStream::append_utf16(std::string& text) {
  const size_t low = utf16_mark_ == '\xFF' ? 0 : 1;
  std::u16string units;
  for (size_t at = 0; at + 1 < waiting_.size(); at += 2)
    units += static_cast<char16_t>(static_cast<uint8_t>(waiting_[at + low]) |
                                   static_cast<uint8_t>(waiting_[at + 1 - low]) << 8);
  if (units.size() > 1 && units.back() >> 10 == 0xD800 >> 10) units.pop_back();  // Half of a pair.
  waiting_.erase(0, 2 * units.size());
  try {
    if (units.empty()) throw boost::locale::conv::conversion_error();
    text += boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    refuse("it starts as UTF-16, and does not go on so");
  }
}

bool TextStream::read_more(std::string& text) {
  const size_t before = text.size();
  if (is_utf16()) {
    if (started_) append_bytes(waiting_);
    if (!waiting_.empty()) append_utf16(text);
  } else if (started_) {
    append_bytes(text);
  } else {
    text += std::exchange(waiting_, {});
  }
  const std::string_view fresh = std::string_view(text).substr(before);
  if (!std::exchange(started_, true)) {
    if (fresh.substr(0, 4 * kKiB).find('\0') != fresh.npos)
      refuse(
          "it is not text, Parquet, .npy or .npz; if it is compressed other than by gzip, unpack "
          "it first");
    returns_end_lines_ = fresh.substr(0, fresh.size() - 1).find('\n') == fresh.npos &&
                         fresh.substr(0, fresh.size() - 2).find('\r') != fresh.npos;
  }
  if (returns_end_lines_) std::replace(text.data() + before, text.data() + text.size(), '\r', '\n');
  return !fresh.empty();
}

}  // namespace graphfeed
