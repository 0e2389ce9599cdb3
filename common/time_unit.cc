#include "graphfeed/common/time_unit.h"

#include <array>

namespace graphfeed {
namespace {

struct Entry {
  std::string_view name;
  int64_t nanoseconds;
};

constexpr std::array<Entry, 5> kUnits{
    {{"D", 86'400'000'000'000}, {"s", 1'000'000'000}, {"ms", 1'000'000}, {"us", 1000}, {"ns", 1}}};

const Entry& entry_of(TimeUnit unit) { return kUnits.at(static_cast<size_t>(unit)); }

}  // namespace

std::string_view name_of(TimeUnit unit) { return entry_of(unit).name; }

std::optional<TimeUnit> find_time_unit(std::string_view name) {
  for (size_t i = 0; i < kUnits.size(); ++i) {
    if (kUnits.at(i).name == name) return static_cast<TimeUnit>(i);
  }
  return std::nullopt;
}

int64_t ticks_in(TimeUnit coarse, TimeUnit fine) {
  return entry_of(coarse).nanoseconds / entry_of(fine).nanoseconds;
}

}  // namespace graphfeed
