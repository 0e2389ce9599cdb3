// Nearly every change of a byte makes JSON unparsable. This mostly swaps whole values instead.

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "graphfeed/common/random.h"

namespace graphfeed::fuzz {
namespace {

constexpr auto kValues = std::to_array<std::string_view>({"0",
                                                          "1",
                                                          "2",
                                                          "3",
                                                          "4",
                                                          "8",
                                                          "-1",
                                                          "0.5",
                                                          "1e99",
                                                          "4096",
                                                          "4294967296",
                                                          "1099511627776",
                                                          "72057594037927936",
                                                          "18446744073709551615",
                                                          "null",
                                                          "true",
                                                          "false",
                                                          "[]",
                                                          "{}",
                                                          "[0]",
                                                          "[1,1]",
                                                          "[1099511627776,1099511627776,0]",
                                                          R"("")",
                                                          R"("uint8")",
                                                          R"("float16")",
                                                          R"("uint64")"});

// The text of each value that follows a key or stands in a list. Strings are taken to have no
// punctuation in them.
std::vector<std::string_view> find_values(std::string_view text) {
  std::vector<std::string_view> values;
  std::vector<size_t> starts;  // Of the latest value at each depth.
  for (size_t i = 0; i < text.size(); ++i) {
    const char each = text[i];
    if (each == '[' || each == '{') starts.push_back(i + 1);
    if (starts.empty()) continue;
    if (each == ',' || each == ']' || each == '}')
      values.push_back(text.substr(starts.back(), i - starts.back()));
    if (each == ',' || each == ':') starts.back() = i + 1;
    if (each == ']' || each == '}') starts.pop_back();
  }
  return values;
}

// Returns the new size, or zero if it changed nothing.
size_t swap_value(char* data, size_t size, size_t max_size, uint64_t key) {
  const std::vector<std::string_view> values = find_values({data, size});
  if (values.empty()) return 0;
  uint64_t draws = 0;
  const auto any = [&](const auto& list) {
    return list[reduce(derive(key, draws++), list.size())];
  };
  const std::string_view old = any(values);
  const std::array choices{std::string(any(kValues)), std::string(any(kValues)),
                           std::string(any(values)), std::string(old) + "," + std::string(old)};
  const std::string text =
      std::string(data, size).replace(old.data() - data, old.size(), any(choices));
  if (text.size() > max_size) return 0;
  std::ranges::copy(text, data);
  return text.size();
}

}  // namespace
}  // namespace graphfeed::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  const size_t changed =
      seed % 4 == 0 ? 0 : graphfeed::fuzz::swap_value(data, size, max_size, seed);
  return changed > 0 ? changed : LLVMFuzzerMutate(data, size, max_size);
}
// NOLINTEND(readability-identifier-naming)
