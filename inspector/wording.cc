#include "graphfeed/inspector/wording.h"

#include <format>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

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
