#include "graphfeed/sampler/batch/time_scale.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/sampler/kernels/numbers.h"

namespace graphfeed {
namespace {

constexpr double kInt64Limit = 0x1p63;
constexpr const char* kDeclareUnit =
    "to declare the unit of plain numbers, partition with --time-unit NAME:UNIT or time_unit=";

DType compared_dtype(const FeatureSchema& feature) {
  return is_integer(feature.dtype) ? DType::kInt64 : feature.dtype;
}

// As seconds since 1970, a float64 resolves microseconds but nothing finer.
TimeUnit resolution_of(DType dtype, TimeUnit unit) {
  return is_integer(dtype) ? unit : std::max(unit, TimeUnit::kMicrosecond);
}

std::optional<int64_t> exact_integer(double time) {
  const bool exact = time >= -kInt64Limit && time < kInt64Limit && std::trunc(time) == time;
  return exact ? std::optional(static_cast<int64_t>(time)) : std::nullopt;
}

int64_t end_of_range(bool is_negative) { return is_negative ? INT64_MIN : INT64_MAX; }

int64_t multiply_within_range(int64_t time, int64_t ticks) {
  int64_t product = 0;
  return __builtin_mul_overflow(time, ticks, &product) ? end_of_range(time < 0) : product;
}

int64_t float_key(double time, DType dtype) {
  return time_key(dtype == DType::kFloat32 ? static_cast<float>(time) : time);
}

}  // namespace

TimeScale::TimeScale(const std::vector<const FeatureSchema*>& features)
    : dtype_(compared_dtype(*features.front())) {
  const FeatureSchema* unlike = nullptr;
  bool has_plain_numbers = false;
  std::optional<TimeUnit> finest;
  for (const FeatureSchema* feature : features) {
    if (compared_dtype(*feature) != dtype_) unlike = feature;
    has_plain_numbers |= !feature->time_unit;
    if (!feature->time_unit) continue;
    converts_ |= unit_ && unit_ != feature->time_unit;
    unit_ = feature->time_unit;
    finest = std::max<std::optional<TimeUnit>>(finest, resolution_of(feature->dtype, *unit_));
  }
  const std::string name = quote(features.front()->name);
  if (has_plain_numbers && converts_)
    refuse("the features named {} are in several units, and one has none; {}", name, kDeclareUnit);
  if (has_plain_numbers && unlike) {
    refuse("the features named {} are both {} and {}; store them alike, or, {}", name,
           name_of(dtype_), name_of(compared_dtype(*unlike)), kDeclareUnit);
  }
  assumes_unit_ = has_plain_numbers && unit_;
  converts_ |= unlike != nullptr;
  if (!converts_) return;
  dtype_ = DType::kInt64;
  unit_ = finest;
}

std::optional<int64_t> TimeScale::read(const FeatureSchema& feature,
                                       const std::byte* number) const {
  if (is_integer(feature.dtype)) {
    const int64_t time = read_integer(feature.dtype, number);
    return converts_ ? multiply_within_range(time, ticks_in(*feature.time_unit, *unit_)) : time;
  }
  const double time = read_double(feature.dtype, number);
  if (std::isnan(time)) return std::nullopt;
  if (!converts_) return time_key(time);
  const TimeUnit resolution = resolution_of(feature.dtype, *feature.time_unit);
  // The product needs more digits than a double has.
  const long double ticks =
      static_cast<long double>(time) * ticks_in(*feature.time_unit, resolution);
  if (std::abs(ticks) >= kInt64Limit) return end_of_range(time < 0);
  return multiply_within_range(std::llround(ticks), ticks_in(resolution, *unit_));
}

std::vector<int64_t> TimeScale::convert(const v1::RegisterLoaderRequest::Times& given,
                                        bool strict) const {
  if (given.unit().empty()) return convert_numbers(given);
  const std::optional<TimeUnit> given_unit = find_time_unit(given.unit());
  if (!given_unit || given.has_floats())
    refuse("seed_times: integers in D, s, ms, us or ns are valid, not {}", quote(given.unit()));
  if (!unit_)
    refuse("seed_times are dates, and the stored times are plain numbers; {}", kDeclareUnit);
  const TimeUnit resolution = resolution_of(dtype_, *unit_);
  std::vector<int64_t> times = rpc::unpack<int64_t>(given.integers());
  for (int64_t& time : times) {
    if (given_unit > resolution) {
      const int64_t ticks = ticks_in(resolution, *given_unit);
      time = time / ticks + (strict && time % ticks > 0) - (!strict && time % ticks < 0);
    } else {
      time = multiply_within_range(time, ticks_in(*given_unit, resolution));
    }
    if (time == end_of_range(time < 0)) {
      refuse("seed_times: the one at position {} is beyond what int64 holds in {}",
             &time - times.data(), name_of(resolution));
    }
    if (dtype_ == DType::kInt64) continue;
    const auto ticks = static_cast<double>(ticks_in(*unit_, resolution));
    time = float_key(static_cast<double>(time) / ticks, dtype_);
  }
  return times;
}

v1::TimeSpan TimeScale::convert(const v1::TimeSpan& given) const {
  long double span =
      given.has_number() ? given.number() : static_cast<long double>(given.integer());
  if (!(span >= 0)) refuse("time_window is {} (valid: 0 or more)", span);
  if (!given.unit().empty()) {
    const std::optional<TimeUnit> unit = find_time_unit(given.unit());
    if (!unit) refuse("time_window: D, s, ms, us or ns are valid, not {}", quote(given.unit()));
    if (!unit_)
      refuse(
          "time_window has a unit, and the stored times are plain numbers; give it as a plain "
          "number");
    span = unit > unit_ ? span / ticks_in(*unit_, *unit) : span * ticks_in(*unit, *unit_);
  } else if (converts_) {
    refuse(
        "time_window is a plain number, and the stored times are in more than one unit; give a "
        "timedelta");
  }
  v1::TimeSpan converted;
  dtype_ == DType::kInt64
      ? converted.set_integer(span < kInt64Limit ? static_cast<int64_t>(span) : INT64_MAX)
      : converted.set_number(static_cast<double>(std::min<long double>(span, DBL_MAX)));
  return converted;
}

std::optional<TimeUnit> TimeScale::likelier_unit(
    const v1::RegisterLoaderRequest::Times& given) const {
  const std::string_view first =
      std::string_view(given.has_floats() ? given.floats() : given.integers()).substr(0, 8);
  if (!unit_ || !given.unit().empty() || first.size() < 8) return std::nullopt;
  const double time = read_double(given.has_floats() ? DType::kFloat64 : DType::kInt64,
                                  std::as_bytes(std::span(first)).data());
  for (const TimeUnit unit :
       {TimeUnit::kSecond, TimeUnit::kMillisecond, TimeUnit::kMicrosecond, TimeUnit::kNanosecond}) {
    const double seconds = time / static_cast<double>(ticks_in(TimeUnit::kSecond, unit));
    if (unit != unit_ && seconds > 1e8 && seconds < 4e9) return unit;
  }
  return std::nullopt;
}

std::vector<int64_t> TimeScale::convert_numbers(
    const v1::RegisterLoaderRequest::Times& given) const {
  if (converts_) {
    refuse(
        "seed_times are plain numbers, and the stored times are in more than one unit; give "
        "datetime64, such as times.astype(\"datetime64[{}]\")",
        name_of(*unit_));
  }
  std::vector<int64_t> times;
  const auto add = [&](auto time, std::optional<int64_t> key) {
    if (!key)
      refuse("seed_times: {} at position {} is not a time that {} can hold", time, times.size(),
             name_of(dtype_));
    times.push_back(*key);
  };
  const auto as_float = [&](double time) {
    return std::isnan(time) ? std::nullopt : std::optional(float_key(time, dtype_));
  };
  for (const int64_t time : rpc::unpack<int64_t>(given.integers())) {
    const auto widened = static_cast<double>(time);
    const bool fits = dtype_ == DType::kFloat32 || exact_integer(widened) == time;
    add(time, dtype_ == DType::kInt64 ? std::optional(time)
              : fits                  ? as_float(widened)
                                      : std::nullopt);
  }
  for (const double time : rpc::unpack<double>(given.floats()))
    add(time, dtype_ == DType::kInt64 ? exact_integer(time) : as_float(time));
  return times;
}

}  // namespace graphfeed
