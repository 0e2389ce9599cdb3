#pragma once

#include <optional>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/graphfeed.pb.h"

namespace graphfeed {

// Converts the times of several features, and of seeds, to integers that can be compared. Features
// with the same dtype and unit are compared as stored, and others as int64 in the finest unit.
class TimeScale {
 public:
  // Throws if the features cannot be compared. There must be at least one.
  explicit TimeScale(const std::vector<const FeatureSchema*>& features);

  // The dtype in which times are compared: int64 for every integer dtype.
  DType dtype() const { return dtype_; }
  std::optional<TimeUnit> unit() const { return unit_; }
  // Whether plain numbers are taken to be in the unit of the other features.
  bool assumes_unit() const { return assumes_unit_; }

  // Reads one stored time. Empty for NaN. A time outside the unit's range is clamped to the range's
  // end, which is not a valid time for a seed.
  std::optional<int64_t> read(const FeatureSchema& feature, const std::byte* number) const;
  bool is_beyond_range(int64_t time) const {
    return converts_ && (time == INT64_MAX || time == INT64_MIN);
  }

  // Converts the seed times that a user gave. If the stored times are float32, numbers are rounded
  // likewise, or a link's time would not equal its edge's. Times in a finer unit are rounded so
  // that the same edges come before them, or with `strict` strictly before. Throws rather than
  // round in any other way.
  std::vector<int64_t> convert(const v1::RegisterLoaderRequest::Times& given, bool strict) const;

  // Converts a time window to the unit and dtype in which times are compared. Integers round down.
  v1::TimeSpan convert(const v1::TimeSpan& given) const;

  // Set if plain numbers look like dates of recent decades in another unit than the stored one.
  std::optional<TimeUnit> likelier_unit(const v1::RegisterLoaderRequest::Times& given) const;

 private:
  std::vector<int64_t> convert_numbers(const v1::RegisterLoaderRequest::Times& given) const;

  DType dtype_;
  std::optional<TimeUnit> unit_;
  bool converts_ = false;
  bool assumes_unit_ = false;
};

}  // namespace graphfeed
