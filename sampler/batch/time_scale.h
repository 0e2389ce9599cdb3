#pragma once

#include <optional>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/graphfeed.pb.h"

namespace graphfeed {

// How the times of several features, and those of seeds, become integers that can be compared.
// Features that are stored alike are compared as they are, and others as int64 in the finest unit.
class TimeScale {
 public:
  // Throws if the features cannot be compared. There is at least one.
  explicit TimeScale(const std::vector<const FeatureSchema*>& features);

  // int64 for all integers.
  DType dtype() const { return dtype_; }
  std::optional<TimeUnit> unit() const { return unit_; }
  // Whether plain numbers are taken to be in the unit of the other features.
  bool assumes_unit() const { return assumes_unit_; }

  // Empty for NaN. A time beyond the unit's range becomes the range's end, which no seed may have.
  std::optional<int64_t> read(const FeatureSchema& feature, const std::byte* number) const;
  bool is_beyond_range(int64_t time) const {
    return converts_ && (time == INT64_MAX || time == INT64_MIN);
  }

  // The user's. Numbers are rounded as float32 times were, or a link's own time would not equal
  // its edge's. Times in a finer unit are rounded so that the same edges come before them, or with
  // `strict` strictly before. Any other rounding is refused.
  std::vector<int64_t> convert(const v1::RegisterLoaderRequest::Times& given, bool strict) const;

  // With no unit, and as an integer or a number, as the times are compared. Integers round down.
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
