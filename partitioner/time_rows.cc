#include "graphfeed/partitioner/time_rows.h"

#include <algorithm>
#include <cmath>

#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

// `change` takes a number and its row.
template <typename From, typename To, typename Change>
Rows change_each(const Rows& times, const Change& change) {
  const auto dtype = [](auto number) {
    return std::is_integral_v<decltype(number)> ? DType::kInt64 : DType::kFloat64;
  };
  const uint64_t width = times.row_bytes() / size_of(times.dtype);
  return convert(
      cast(times, dtype(From{})), dtype(To{}), times.row_shape(),
      [change, width](const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
        for (uint64_t i = 0; i < count * width; ++i) {
          reinterpret_cast<To*>(out)[i] =
              change(reinterpret_cast<const From*>(in)[i], first + i / width);
        }
      });
}

[[noreturn]] void refuse_time(const Rows& times, uint64_t row, TimeUnit unit) {
  refuse(
      "the time at {} cannot be held as a whole number of {} in int64, as its feature's other "
      "times are; store all in one unit that holds them",
      times.where(row), name_of(unit));
}

}  // namespace

Rows change_unit(const Rows& times, TimeUnit from, TimeUnit to) {
  if (!is_integer(times.dtype)) {
    const TimeUnit fine = std::max(from, TimeUnit::kMicrosecond);
    const auto round = [=, ticks = ticks_in(from, fine)](double time, uint64_t row) {
      const long double product = static_cast<long double>(time) * ticks;
      if (!(std::abs(product) < 0x1p63)) refuse_time(times, row, to);
      return std::llround(product);
    };
    return change_unit(change_each<double, int64_t>(times, round), fine, to);
  }
  const int64_t ticks = ticks_in(std::min(from, to), std::max(from, to));
  return change_each<int64_t, int64_t>(times, [=](int64_t time, uint64_t row) {
    int64_t changed = time / ticks;
    if (to < from ? time % ticks != 0 : __builtin_mul_overflow(time, ticks, &changed))
      refuse_time(times, row, to);
    return changed;
  });
}

bool fit_unit(const Rows& times, TimeUnit from, TimeUnit to) {
  const int64_t most = INT64_MAX / ticks_in(from, to);
  bool fit = true;
  for_each_block(cast(times, DType::kInt64), [&](uint64_t, const Array& block) {
    for (const int64_t time : block.values<int64_t>()) fit &= time <= most && time >= -most;
  });
  return fit;
}

Rows to_fractions(const Rows& times, TimeUnit from, TimeUnit to) {
  const TimeUnit fine = std::max({from, to, TimeUnit::kMicrosecond});
  return change_each<int64_t, double>(
      from == fine ? times : change_unit(times, from, fine),
      [ticks = static_cast<double>(ticks_in(to, fine))](int64_t time, uint64_t) {
        return static_cast<double>(time) / ticks;
      });
}

}  // namespace graphfeed
