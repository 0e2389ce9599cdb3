#include "graphfeed/tables/optimizers.h"

#include <cmath>
#include <deque>
#include <limits>
#include <utility>

#include "graphfeed/common/parallel.h"
#include "graphfeed/common/radix_sort.h"
#include "graphfeed/tables/row_moves.h"

namespace graphfeed::tables {
namespace {

// The C library's last digit varies by processor.
double portable_power(double base, uint64_t exponent) {
  double power = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) {
    if (exponent & 1) power *= base;
  }
  return power;
}

[[gnu::always_inline]] inline float load(const std::byte* values, uint64_t i) {
  float value = 0;
  std::memcpy(&value, values + i * sizeof(float), sizeof(float));
  return value;
}

// One row's update.
struct RowStep {
  float* row;
  const float* sum;  // The sum of the row's gradients.
  uint64_t count;    // How many gradients are in the sum.
  uint64_t width;
  uint64_t position;
  const FloatRows* state;
};

struct Sgd {
  [[gnu::always_inline]] void operator()(const RowStep& step) const {
    float* __restrict row = step.row;
    for (uint64_t i = 0; i < step.width; ++i) row[i] -= lr * (step.sum[i] * share);
  }

  float share, lr;
};

struct Adagrad {
  // The initial value is added on use, so that fresh state is all zeroes.
  [[gnu::always_inline]] void operator()(const RowStep& step) const {
    float* __restrict row = step.row;
    float* __restrict sums = step.state[0].row(step.position);
    for (uint64_t i = 0; i < step.width; ++i) {
      const float gradient = step.sum[i] * share;
      sums[i] += gradient * gradient;
      row[i] -= lr * (gradient / (std::sqrt(sums[i] + initial) + eps));
    }
  }

  float share, lr, initial, eps;
};

// Like DistDGL's SparseAdagrad. On a CPU, that takes the root in place and stores it: `keep_root`.
struct RowAdagrad {
  [[gnu::always_inline]] void operator()(const RowStep& step) const {
    float* __restrict row = step.row;
    float* __restrict sums = step.state[0].row(step.position);
    const float scale = 1.0F / static_cast<float>(step.count);
    for (uint64_t i = 0; i < step.width; ++i) {
      const float gradient = step.sum[i] * scale;
      const float sum = sums[i] + gradient * gradient;
      const float divisor = std::sqrt(sum) + eps;
      sums[i] = keep_root ? divisor : sum;
      row[i] -= lr * (gradient / divisor);
    }
  }

  float lr, eps;
  bool keep_root;
};

// Like torch.optim.SparseAdam: bias correction uses the table's count of updates, not the row's.
struct Adam {
  [[gnu::always_inline]] void operator()(const RowStep& step) const {
    float* __restrict row = step.row;
    float* __restrict first = step.state[0].row(step.position);
    float* __restrict second = first + step.width;
    for (uint64_t i = 0; i < step.width; ++i) {
      const float gradient = step.sum[i] * share;
      first[i] += (gradient - first[i]) * rate1;
      second[i] += (gradient * gradient - second[i]) * rate2;
      row[i] -= step_size * (first[i] / (std::sqrt(second[i]) + eps));
    }
  }

  float share, step_size, rate1, rate2, eps;
};

// As DistDGL's SparseAdam, which also rounds the betas to float32 before it takes their powers.
struct RowAdam {
  [[gnu::always_inline]] void operator()(const RowStep& step) const {
    float* __restrict row = step.row;
    const float steps = ++*step.state[0].row(step.position);
    float* __restrict first = step.state[1].row(step.position);
    float* __restrict second = step.state[2].row(step.position);
    // Clamped, since users can write anything to the state table.
    const auto exponent = static_cast<uint64_t>(steps >= 1 ? std::min(steps, 0x1p40F) : 1);
    const float step_size = lr / (1 - static_cast<float>(portable_power(beta1, exponent)));
    const float correction = 1 / (1 - static_cast<float>(portable_power(beta2, exponent)));
    const float scale = 1.0F / static_cast<float>(step.count);
    for (uint64_t i = 0; i < step.width; ++i) {
      const float gradient = step.sum[i] * scale;
      first[i] = beta1 * first[i] + rate1 * gradient;
      second[i] = beta2 * second[i] + rate2 * (gradient * gradient);
      row[i] -= step_size * first[i] / (std::sqrt(second[i] * correction) + eps);
    }
  }

  float lr, beta1, beta2, rate1, rate2, eps;
};

struct Run {
  std::span<const Gradient> gradients;  // Sorted by row.
  const Parameters& parameters;
};

template <typename Optimizer>
[[gnu::always_inline]] inline void update(const Optimizer optimizer, const Run& run) {
  const std::span<const Gradient> gradients = run.gradients;
  const FloatRows rows = run.parameters.rows;
  const std::span<const FloatRows> state = run.parameters.state;
  const uint64_t row_bytes = rows.width * sizeof(float);
  uint64_t touched_bytes = 2 * row_bytes;
  for (const FloatRows& each : state) touched_bytes += each.width * sizeof(float);
  const uint64_t ahead = rows_ahead(touched_bytes);
  std::vector<float> sums(rows.width);
  uint64_t count = 0;
  for (size_t next = 0; next < gradients.size(); ++next) {
    if (next + ahead < gradients.size()) {
      const Gradient& later = gradients[next + ahead];
      prefetch_row(later.values, row_bytes);
      prefetch_row(rows.row(later.row), row_bytes);
      for (const FloatRows& each : state) {
        for (uint64_t offset = 0; offset < each.width; offset += rows.width)
          prefetch_row(each.row(later.row) + offset,
                       std::min(each.width, rows.width) * sizeof(float));
      }
    }
    const uint64_t position = gradients[next].row;
    const std::byte* __restrict values = gradients[next].values;
    float* __restrict sum = sums.data();
    if (count++ > 0) {
      for (uint64_t i = 0; i < rows.width; ++i) sum[i] += load(values, i);
    } else {
      std::memcpy(sum, values, row_bytes);
    }
    if (next + 1 < gradients.size() && gradients[next + 1].row == position) continue;
    optimizer(
        {rows.row(position), sum, std::exchange(count, 0), rows.width, position, state.data()});
  }
}

#if defined(__x86_64__)
template <typename Optimizer>
GRAPHFEED_AVX2 void update_avx2(const Optimizer& optimizer, const Run& run) {
  update(optimizer, run);
}
#endif

// There is no AVX-512 form: divisions and roots take most of the time, and are no faster with it.
template <typename Optimizer>
void update_in_parallel(const Optimizer& optimizer, const Run& whole,
                        [[maybe_unused]] SimdLevel level) {
  const auto start_of_row = [&](uint64_t at) {
    const auto& all = whole.gradients;
    while (at > 0 && at < all.size() && all[at].row == all[at - 1].row) ++at;
    return at;
  };
  const uint64_t row_bytes = whole.parameters.rows.width * sizeof(float);
  for_runs_in_parallel(whole.gradients.size(), row_bytes, [&](uint64_t first, uint64_t end) {
    Run run = whole;
    run.gradients = whole.gradients.first(start_of_row(end)).subspan(start_of_row(first));
#if defined(__x86_64__)
    if (level != SimdLevel::kBaseline) return update_avx2(optimizer, run);
#endif
    update(optimizer, run);
  });
}

}  // namespace

std::optional<uint64_t> state_factor(const std::string& optimizer) {
  if (optimizer == "sgd" || optimizer == "row_adagrad" || optimizer == "row_adam") return 0;
  if (optimizer == "adagrad") return 1;
  if (optimizer == "adam") return 2;
  return std::nullopt;
}

void apply_rule(const v1::UpdateRule& rule, uint64_t step, uint64_t world_size,
                std::vector<Gradient> gradients, const Parameters& parameters, SimdLevel level) {
  if (gradients.empty()) return;
  std::vector<Gradient> room(gradients.size());
  std::span<Gradient> sorted = gradients;
  std::span<Gradient> spare = room;
  radix_sort(sorted, spare, std::ranges::max(gradients, {}, &Gradient::row).row,
             [](const Gradient& gradient) { return gradient.row; });

  const Run whole{sorted, parameters};
  const float share = 1.0F / static_cast<float>(world_size);
  const auto narrow = [](double value) { return static_cast<float>(value); };
  if (const auto& adam = rule.adam(); rule.has_adam()) {
    const double step_size = rule.lr() * std::sqrt(1 - portable_power(adam.beta2(), step)) /
                             (1 - portable_power(adam.beta1(), step));
    update_in_parallel(Adam{share, narrow(step_size), narrow(1 - adam.beta1()),
                            narrow(1 - adam.beta2()), narrow(adam.eps())},
                       whole, level);
  } else if (const auto& adagrad = rule.adagrad(); rule.has_adagrad()) {
    const double lr = rule.lr() / (1 + static_cast<double>(step - 1) * adagrad.lr_decay());
    update_in_parallel(Adagrad{share, narrow(lr), narrow(adagrad.initial_accumulator_value()),
                               narrow(adagrad.eps())},
                       whole, level);
  } else if (const auto& given = rule.row_adam(); rule.has_row_adam()) {
    update_in_parallel(
        RowAdam{narrow(rule.lr()), narrow(given.beta1()), narrow(given.beta2()),
                narrow(1 - given.beta1()), narrow(1 - given.beta2()), narrow(given.eps())},
        whole, level);
  } else if (const auto& own = rule.row_adagrad(); rule.has_row_adagrad()) {
    update_in_parallel(RowAdagrad{narrow(rule.lr()), narrow(own.eps()), own.keep_root()}, whole,
                       level);
  } else {
    update_in_parallel(Sgd{share, narrow(rule.lr())}, whole, level);
  }
}

std::optional<uint64_t> find_overflow(const v1::UpdateRule& rule, uint64_t step,
                                      uint64_t world_size, std::vector<Gradient> gradients,
                                      const Parameters& parameters) {
  std::ranges::stable_sort(gradients, {}, &Gradient::row);
  std::vector<uint64_t> touched;
  for (Gradient& gradient : gradients) {
    if (touched.empty() || touched.back() != gradient.row) touched.push_back(gradient.row);
    gradient.row = touched.size() - 1;
  }
  std::deque<std::vector<float>> memory;
  const auto copy_of = [&](const FloatRows& all) {
    const FloatRows copy{memory.emplace_back(touched.size() * all.width).data(), all.width};
    for (size_t i = 0; i < touched.size(); ++i)
      std::copy_n(all.row(touched[i]), all.width, copy.row(i));
    return copy;
  };
  Parameters copies{copy_of(parameters.rows)};
  for (const FloatRows& state : parameters.state) copies.state.push_back(copy_of(state));
  apply_rule(rule, step, world_size, std::move(gradients), copies);

  const auto is_finite = [&](const Parameters& all, uint64_t row) {
    const auto has_finite_row = [row](const FloatRows& rows) {
      return are_finite(reinterpret_cast<const std::byte*>(rows.row(row)), rows.width);
    };
    return has_finite_row(all.rows) && std::ranges::all_of(all.state, has_finite_row);
  };
  for (size_t i = 0; i < touched.size(); ++i) {
    if (!is_finite(copies, i) && is_finite(parameters, touched[i])) return touched[i];
  }
  return std::nullopt;
}

float safe_magnitude(const v1::UpdateRule& rule, uint64_t world_size, uint64_t count) {
  // Added to the largest float, anything below 2^103 (1e31) is rounded away. The rest is margin.
  constexpr double kHarmless = 1e30;
  // Squaring a larger gradient overflows, which is rejected, so no first moment is larger.
  constexpr double kLargestMoment = 2e19;
  const double lr = std::max(rule.lr(), 1.0);
  double sum = kHarmless / lr;  // The most that a row's gradients may come to.
  if (rule.has_adagrad() || rule.has_row_adagrad()) {
    const double eps = rule.has_adagrad() ? rule.adagrad().eps() : rule.row_adagrad().eps();
    sum = std::min(std::sqrt(kHarmless), sum * eps);
  }
  if (rule.has_adam() || rule.has_row_adam()) {
    const auto& adam = rule.has_adam() ? rule.adam() : rule.row_adam();
    const double step_size = std::max(rule.lr() / (1 - adam.beta1()), 1.0);
    const double change = step_size * kLargestMoment / std::min(adam.eps(), 1.0);
    sum = change < kHarmless ? std::sqrt(kHarmless) : 0;
  }
  return static_cast<float>(sum / static_cast<double>(world_size * std::max<uint64_t>(count, 1)));
}

bool are_below(float limit, const std::byte* values, uint64_t count) {
  // Magnitudes compare like their bit patterns. Adding `headroom` to one that reaches the limit
  // carries into the sign bit.
  const uint32_t headroom = 0x80000000 - std::bit_cast<uint32_t>(limit);
  uint32_t carries = 0;
  for (uint64_t i = 0; i < count; ++i)
    carries |= (std::bit_cast<uint32_t>(load(values, i)) & 0x7fffffff) + headroom;
  return carries >> 31 == 0;
}

bool are_finite(const std::byte* values, uint64_t count) {
  return are_below(std::numeric_limits<float>::infinity(), values, count);
}

}  // namespace graphfeed::tables
