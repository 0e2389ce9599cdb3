#include "graphfeed/common/text.h"

#include <array>
#include <boost/locale/utf.hpp>
#include <format>
#include <random>

#include "graphfeed/common/escaping.h"

namespace graphfeed {

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 300;
  std::string escaped;
  for (const char character : text.substr(0, kLongest)) {
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character;
  }
  return '"' + printable(escaped) + (text.size() > kLongest ? "...\"" : "\"");
}

std::string short_name(std::string_view name) {
  constexpr size_t kLongest = 255;
  if (name.size() <= kLongest) return std::string(name);
  const std::string ending = "..." + hex(std::hash<std::string_view>()(name));
  size_t kept = kLongest - ending.size();
  while (kept > 0 && (name[kept] & 0xc0) == 0x80) --kept;
  return std::string(name.substr(0, kept)) + ending;
}

std::string join(const std::vector<std::string>& items) {
  constexpr size_t kMost = 20;
  if (items.empty()) return "none";
  std::string joined = items.front();
  for (size_t i = 1; i < items.size() && i < kMost; ++i) joined += ", " + items[i];
  if (items.size() > kMost) joined += std::format(" and {} more", items.size() - kMost);
  return joined;
}

std::string join_numbers(const std::vector<uint64_t>& numbers) {
  std::vector<std::string> items;
  items.reserve(numbers.size());
  for (const uint64_t number : numbers) items.push_back(std::to_string(number));
  return join(items);
}

std::string format_shape(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

std::string format_bytes(uint64_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return std::format("{} bytes", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return std::format("{:.1f} {}", amount, kUnits[unit]);
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::vector<std::string> split(std::string_view text, std::string_view separator) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(text.substr(start, end - start));
    start = end + separator.size();
  }
  return pieces;
}

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (auto next = text.begin(); next != text.end();) {
    const utf::code_point decoded = utf::utf_traits<char>::decode(next, text.end());
    if (decoded == utf::illegal || decoded == utf::incomplete) return false;
  }
  return true;
}

std::string hex(uint64_t value) { return std::format("{:016x}", value); }

std::string random_hex() {
  std::random_device entropy;
  return hex(std::uniform_int_distribution<uint64_t>()(entropy));
}

}  // namespace graphfeed
