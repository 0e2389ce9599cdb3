#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace graphfeed {

// Empty unless all of the text is one number that the type can hold.
template <typename Number>
std::optional<Number> number_from(std::string_view text) {
  Number number{};
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace graphfeed
