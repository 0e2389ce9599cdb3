#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace graphfeed {

// `count` values between `low` and `high`, both of which occur among them.
struct ValueRun {
  float low;
  float high;
  uint64_t count;
};

// A fixed-size histogram of one column, which does not depend on the order of the values. Bins are
// evenly spaced in the floats' bit patterns, at first with four to each power of two.
class ColumnHistogram {
 public:
  // `value` is finite.
  void add(float value) {
    if (all_whole_)
      all_whole_ =
          std::abs(value) <= kMostWhole && static_cast<float>(static_cast<int32_t>(value)) == value;
    const int64_t key = key_of(value);
    // Zeroes have a bin of their own, which spares a branch that sparse columns would mispredict.
    const int64_t place = std::clamp<int64_t>((key - first_key_) >> shift_, 0, kBins - 1);
    Bin& bin = bins_[place + (value == 0) * (kBins - place)];
    ++bin.count;
    bin.low = std::min(bin.low, value);
    bin.high = std::max(bin.high, value);
  }

  // The non-empty bins, in ascending order. Zeroes are left out.
  std::vector<ValueRun> runs() const;
  bool has_zero() const { return bins_[kBins].count > 0; }
  // Whether all values are whole numbers, small enough for a quantisation step of 1.
  bool all_whole() const { return all_whole_; }

  // Empties the histogram and makes finer bins, over `low` to `high` and a margin. The first and
  // last bins take all other values. Returns false, and changes nothing, if bins would be no finer.
  bool zoom(float low, float high);

 private:
  static constexpr int64_t kBins = 2048;
  static constexpr float kMostWhole = 1 << 23;

  struct Bin {
    uint64_t count = 0;
    float low = std::numeric_limits<float>::infinity();
    float high = -std::numeric_limits<float>::infinity();
  };

  // An integer that sorts as the floats do.
  static int64_t key_of(float value) {
    const auto bits = std::bit_cast<int32_t>(value);
    return bits ^ (bits >> 31 & std::numeric_limits<int32_t>::max());
  }

  int64_t first_key_ = std::numeric_limits<int32_t>::min();
  int shift_ = 21;
  bool all_whole_ = true;
  // The spare bins are padding, so that neighbouring columns' busy bins use different cache sets.
  std::array<Bin, kBins + 83> bins_{};
};

}  // namespace graphfeed
