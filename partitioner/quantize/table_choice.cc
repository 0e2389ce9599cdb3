#include "graphfeed/partitioner/quantize/table_choice.h"

#include <numeric>

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/quantize/column_histogram.h"

namespace graphfeed {
namespace {

struct Range {
  double low = 0;
  double high = 0;

  double span() const { return high - low; }
};

// A column's core leaves out one value in `tail_share` at each end, which is about where the mean
// absolute error is least. The steps reach past the core by up to `margin` times its span, so that
// in 8 bits they cover all of a column that has no outliers.
struct TailRule {
  uint64_t tail_share;
  double margin;
};

constexpr TailRule tail_rule(uint32_t bits) {
  return bits == 8 ? TailRule{1024, 1} : TailRule{64, 0.125};
}

// Chooses one column's quantisation levels. Its lowest and highest values have codes of their own,
// and zero is handled separately, so only the other, "inner" values decide where the levels lie.
class ColumnChoice {
 public:
  explicit ColumnChoice(uint32_t bits) : bits_(bits) {}

  void add(float value) { histogram_.add(value); }

  // Call it after adding all values. Returns true if the bins were too coarse, as they are for
  // values far from zero and close together. All values must then be added again.
  bool end_pass() {
    runs_ = histogram_.runs();
    if (!runs_.empty()) extremes_ = {runs_.front().low, runs_.back().high};
    if (histogram_.has_zero())
      extremes_ = {std::min(extremes_.low, 0.0), std::max(extremes_.high, 0.0)};
    std::erase_if(runs_, [&](const ValueRun& run) {
      return run.high == extremes_.low || run.low == extremes_.high;
    });
    if (runs_.empty()) return false;
    inner_ = {std::max<double>(inner_.low, runs_.front().low),
              std::min<double>(inner_.high, runs_.back().high)};

    uint64_t count = 0;
    for (const ValueRun& run : runs_) count += run.count;
    // A short column may have a few outliers too.
    const uint64_t tail =
        std::max(count / tail_rule(bits_).tail_share, std::min<uint64_t>(count / 64, 4));
    const ValueRun& first = run_at(tail);
    const ValueRun& last = run_at(count - 1 - tail);
    core_ = {first.low, last.high};
    const double blur = Range{first.low, first.high}.span() + Range{last.low, last.high}.span();
    return blur > core_.span() / 2 && histogram_.zoom(first.low, last.high);
  }

  // Fills in the column. Returns about how many inner values lie beyond its steps.
  uint64_t write(Quantization& quantization, uint64_t column) const {
    const double last_code = quantization.last_code();
    Range covered = runs_.empty() ? Range{} : inner_;
    if (!runs_.empty() && core_.span() > 0 && !fits_in_ones(with_zero(inner_), last_code))
      covered = within_reach();
    const auto [zero, step] = lay_steps(with_zero(covered), last_code);
    const std::array parts{zero, step, extremes_.low, extremes_.high};
    for (size_t part = 0; part < parts.size(); ++part)
      quantization.table[part * quantization.width() + column] = static_cast<float>(parts[part]);

    return count_beyond(covered);
  }

  // Whether the middle half of its inner values, though not all alike, lie within one step.
  bool is_crowded(double step) const {
    uint64_t count = 0;
    for (const ValueRun& run : runs_) count += run.count;
    if (count == 0) return false;
    const double middle = Range{run_at(count / 4).low, run_at(count - 1 - count / 4).high}.span();
    return middle > 0 && middle < step;
  }

 private:
  // A run that is only partly within the range counts as half.
  uint64_t count_beyond(Range range) const {
    uint64_t halves = 0;
    for (const ValueRun& run : runs_) {
      for (const float end : {run.low, run.high})
        halves += end < range.low || end > range.high ? run.count : 0;
    }
    return halves / 2;
  }

  const ValueRun& run_at(uint64_t rank) const {
    auto run = runs_.begin();
    for (; rank >= run->count; ++run) rank -= run->count;
    return *run;
  }

  Range within_reach() const {
    const double margin = tail_rule(bits_).margin * core_.span();
    const Range reach{core_.low - margin, core_.high + margin};
    Range covered = core_;
    for (const ValueRun& run : runs_) {
      if (run.high < reach.low || run.low > reach.high) continue;
      covered = {std::min<double>(covered.low, run.low), std::max<double>(covered.high, run.high)};
    }
    return {std::max(covered.low, reach.low), std::min(covered.high, reach.high)};
  }

  bool zero_needs_a_step() const {
    return histogram_.has_zero() && extremes_.low < 0 && extremes_.high > 0;
  }

  Range with_zero(Range range) const {
    return zero_needs_a_step() ? Range{std::min(range.low, 0.0), std::max(range.high, 0.0)} : range;
  }

  // The codes for the ends of the range. An extreme's own code serves as a step too.
  Range codes_for(Range range, double last_code) const {
    return {range.low == extremes_.low ? 0.0 : 1.0,
            range.high == extremes_.high ? last_code : last_code - 1};
  }

  bool fits_in_ones(Range range, double last_code) const {
    return histogram_.all_whole() && range.span() <= codes_for(range, last_code).span();
  }

  // Returns the code that stands for zero, and the step.
  std::pair<double, double> lay_steps(Range range, double last_code) const {
    const Range codes = codes_for(range, last_code);
    if (fits_in_ones(range, last_code)) return {codes.low - std::round(range.low), 1};
    // Moving the steps so that one falls on zero can cost one of them.
    const double even = range.span() / (zero_needs_a_step() ? codes.span() - 1 : codes.span());
    // Finer steps than float32 can tell apart would be of no use.
    const double finest = std::max(-range.low, range.high) * std::numeric_limits<float>::epsilon();
    const double step =
        static_cast<float>(std::max({even, finest, double{std::numeric_limits<float>::min()}}));
    const double zero = codes.low - range.low / step;
    return {zero_needs_a_step() ? std::clamp(std::ceil(zero), 1.0, last_code - 1) : zero, step};
  }

  ColumnHistogram histogram_;
  uint32_t bits_;
  std::vector<ValueRun> runs_;  // Of the inner values, and any extreme that shares their bins.
  Range extremes_;
  Range inner_{-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  Range core_;
};

void require_finite(const Rows& rows, uint64_t first, std::span<const float> values, uint32_t bits,
                    const std::string& what) {
  uint32_t highest = 0;
  for (const float value : values)
    highest = std::max(highest, std::bit_cast<uint32_t>(std::abs(value)));
  if (std::isfinite(std::bit_cast<float>(highest))) return;
  const uint64_t width = rows.row_bytes() / sizeof(float);
  const uint64_t place =
      std::ranges::find_if(values, [](float value) { return !std::isfinite(value); }) -
      values.begin();
  refuse(
      "{}: column {} (from 0) is {} at {}, which cannot be stored in {} bits; replace such values, "
      "or store the feature as float16 or bfloat16, which keep them",
      what, place % width, values[place], rows.where(first + place / width), bits);
}

// `choices` are for the columns from `first` on, and `open` lists those that need this pass.
void add_block(std::span<const float> values, uint64_t width, uint64_t first,
               std::span<const uint64_t> open, ColumnChoice* choices) {
  // The busy bins of this many columns fit in the L1 cache.
  constexpr size_t kTogether = 16;
  for (size_t done = 0; done < open.size(); done += kTogether) {
    const auto some = open.subspan(done, std::min(kTogether, open.size() - done));
    for (uint64_t row = first; row < values.size(); row += width) {
      for (const uint64_t column : some) choices[column].add(values[row + column]);
    }
  }
}

}  // namespace

Quantization choose_table(const Rows& values, uint32_t bits, const std::string& what,
                          Workspace& workspace) {
  const uint64_t width = values.row_bytes() / sizeof(float);
  Quantization quantization{bits, std::vector<float>(Quantization::kParts * width)};
  // A column's runs can take as much again as its bins.
  const uint64_t at_once = std::max<uint64_t>(
      std::min(workspace.spare_memory() / 3, 256 * kMiB) / sizeof(ColumnChoice), 1);
  uint64_t beyond = 0;
  std::vector<uint64_t> crowded;
  for (uint64_t first = 0; first < width; first += at_once) {
    auto choices = workspace.allocate(std::min(at_once, width - first), "the columns' histograms",
                                      ColumnChoice(bits));
    std::vector<uint64_t> open(choices.size());
    std::iota(open.begin(), open.end(), 0);
    while (!open.empty()) {
      workspace.begin("scaling the " + what, values.count());
      for_each_block(values, [&](uint64_t row, const Array& block) {
        require_finite(values, row, block.values<float>(), bits, what);
        add_block(block.values<float>(), width, first, open, choices.data());
        workspace.advance(block.rows());
      });
      std::erase_if(open, [&](uint64_t column) { return !choices[column].end_pass(); });
    }
    for (uint64_t i = 0; i < choices.size(); ++i) {
      beyond += choices[i].write(quantization, first + i);
      if (choices[i].is_crowded(quantization.steps()[first + i])) crowded.push_back(first + i);
    }
  }
  if (!crowded.empty()) {
    workspace.warn(
        std::format("{}: in {} of {} columns, of which the first is column {} (from 0), half of "
                    "the values lie within one quantisation step; take their logarithm, or store "
                    "the feature as float16 or bfloat16",
                    what, crowded.size(), width, crowded.front()));
  }
  if (beyond > 0) {
    workspace.warn(std::format(
        "{}: about {} of {} values lie beyond their columns' quantisation levels, and become the "
        "last level or the column's extreme",
        what, beyond, values.count() * width));
  }
  return quantization;
}

}  // namespace graphfeed
