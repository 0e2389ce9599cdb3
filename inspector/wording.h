#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace graphfeed {

// "1,234,567".
std::string format_count(uint64_t count);
// "12.5%".
std::string format_share(double share);
// "0 to 3, 7".
std::string format_runs(const std::vector<uint32_t>& rising);
// In the form that a flag accepts: "512M".
std::string format_size_flag(uint64_t bytes);

// Zero if `whole` is zero.
inline double ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace graphfeed
