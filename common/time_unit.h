#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace graphfeed {

// The units of times, from the coarsest to the finest. Dates count from 1970 in UTC.
enum class TimeUnit : uint8_t { kDay, kSecond, kMillisecond, kMicrosecond, kNanosecond };

// As NumPy names it: "D", "s", "ms", "us" or "ns".
std::string_view name_of(TimeUnit unit);
std::optional<TimeUnit> find_time_unit(std::string_view name);

// How many of `fine` make one `coarse`.
int64_t ticks_in(TimeUnit coarse, TimeUnit fine);

}  // namespace graphfeed
