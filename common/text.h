#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graphfeed {

// Users' text for a message: in double quotes, control characters escaped, cut if very long.
std::string quote(std::string_view text);

// Shortens a job's or a loader's name for accounting and reports. A name of over 255 bytes is cut,
// and ends with a hash of the full name.
std::string short_name(std::string_view name);

// "a, b, c", or "none". A long list is cut.
std::string join(const std::vector<std::string>& items);
std::string join_numbers(const std::vector<uint64_t>& numbers);

// "[3, 4]".
std::string format_shape(const std::vector<int64_t>& shape);

// "1.5 GiB".
std::string format_bytes(uint64_t bytes);

std::string_view trim(std::string_view text);

// Changes only ASCII letters.
std::string lower_case(std::string_view text);

// The pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, std::string_view separator);

bool is_utf8(std::string_view text);

std::string hex(uint64_t value);

// 16 hexadecimal digits from the system's entropy.
std::string random_hex();

}  // namespace graphfeed
