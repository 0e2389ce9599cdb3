#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "graphfeed/common/random.h"

namespace graphfeed::fuzz {

// A fuzzer's bytes, read as a series of choices. Past their end every choice is zero.
class Input {
 public:
  explicit Input(std::string_view bytes) : bytes_(bytes) {}

  std::string_view take(uint64_t size) {
    const std::string_view taken = bytes_.substr(0, size);
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest() { return take(bytes_.size()); }
  bool empty() const { return bytes_.empty(); }

  template <typename T>
  T number() {
    T value{};
    std::ranges::copy(take(sizeof(T)), reinterpret_cast<char*>(&value));
    return value;
  }

  // `bound` is from 1 to 65536.
  uint32_t below(uint64_t bound) {
    return (bound <= 256 ? number<uint8_t>() : number<uint16_t>()) % bound;
  }

  bool flag() { return below(2) == 1; }

  template <typename Choices>
  decltype(auto) one_of(Choices& choices) {
    return choices[below(choices.size())];
  }

 private:
  std::string_view bytes_;
};

// Arbitrary bytes that depend only on `key`.
inline std::string noise(uint64_t key, size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(derive(key, i));
  return bytes;
}

}  // namespace graphfeed::fuzz
