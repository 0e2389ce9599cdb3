#include "graphfeed/inspector/wording.h"

#include <boost/locale/utf.hpp>
#include <format>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

std::string printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string safe;
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
    if (code == utf::illegal || code == utf::incomplete || code < 0x20 || code == 0x7f) {
      safe += std::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else if ((code >= 0x80 && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
               (code >= 0x2066 && code <= 0x2069)) {
      safe += std::format("\\u{:04x}", code);
    } else {
      safe.append(start, next);
    }
  }
  return safe;
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,";
  if (!text.empty() && text.find_first_not_of(kPlain) == text.npos) return std::string(text);
  std::string word = "'";
  for (const char character : text) word += character == '\'' ? "'\\''" : std::string(1, character);
  return word + "'";
}

std::string format_count(uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return std::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_share(double share) { return std::format("{:.1f}%", 100 * share); }

std::string format_runs(const std::vector<uint32_t>& rising) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < rising.size(); first = ++last) {
    while (last + 1 < rising.size() && rising[last + 1] == rising[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(rising[first])
                                 : std::format("{} to {}", rising[first], rising[last]));
  }
  return join(runs);
}

std::string format_size_flag(uint64_t bytes) {
  std::string unit;
  for (const char larger : {'K', 'M', 'G', 'T'}) {
    if (bytes == 0 || bytes % kKiB != 0) break;
    bytes /= kKiB;
    unit = larger;
  }
  return std::to_string(bytes) + unit;
}

}  // namespace graphfeed
