#include "graphfeed/common/escaping.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <format>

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

// A single quote is written as '"'"', not with a backslash: rsync parses its -e option like a
// shell, but does not understand backslashes.
std::string shell_word(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) ||
           std::string_view("_-+=./:,@").find(static_cast<char>(c)) != std::string_view::npos;
  });
  if (plain) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\"'\"'") : std::string(1, c);
  return quoted + "'";
}

}  // namespace graphfeed
