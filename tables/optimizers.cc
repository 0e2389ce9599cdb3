#include "graphfeed/tables/optimizers.h"

#include <cmath>
#include <limits>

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

struct Sgd {
  static constexpr uint64_t kStateFactor = 0;

  [[gnu::always_inline]] float change(float gradient, float*, uint64_t, uint64_t) const {
    return lr * gradient;
  }

  float lr;
};

struct Adagrad {
  static constexpr uint64_t kStateFactor = 1;

  // The initial value is added on use, so that fresh state is all zeroes.
  [[gnu::always_inline]] float change(float gradient, float* sums, uint64_t i, uint64_t) const {
    sums[i] += gradient * gradient;
    return lr * (gradient / (std::sqrt(sums[i] + initial) + eps));
  }

  float lr, initial, eps;
};

// As torch.optim.SparseAdam: the bias is corrected by the table's steps, and not by the row's.
struct Adam {
  static constexpr uint64_t kStateFactor = 2;

  [[gnu::always_inline]] float change(float gradient, float* moments, uint64_t i,
                                      uint64_t width) const {
    const float first = moments[i] + (gradient - moments[i]) * rate1;
    const float second = moments[width + i] + (gradient * gradient - moments[width + i]) * rate2;
    moments[i] = first;
    moments[width + i] = second;
    return step_size * (first / (std::sqrt(second) + eps));
  }

  float step_size, rate1, rate2, eps;
};

struct Run {
  std::span<const Gradient> gradients;  // Sorted by row.
  Parameters parameters;
  float share;  // Of each rank.
};

template <typename Optimizer>
[[gnu::always_inline]] inline void update(const Optimizer optimizer, const Run& run) {
  const std::span<const Gradient> gradients = run.gradients;
  const uint64_t width = run.parameters.width;
  const uint64_t row_bytes = width * sizeof(float);
  const uint64_t state_width = Optimizer::kStateFactor * width;
  const uint64_t ahead = rows_ahead((2 + Optimizer::kStateFactor) * row_bytes);
  const float share = run.share;
  std::vector<float> sums(width);
  for (size_t next = 0; next < gradients.size(); ++next) {
    if (next + ahead < gradients.size()) {
      const Gradient& later = gradients[next + ahead];
      prefetch_row(later.values, row_bytes);
      prefetch_row(run.parameters.rows + later.row * width, row_bytes);
      for (uint64_t offset = 0; offset < state_width; offset += width)
        prefetch_row(run.parameters.state + later.row * state_width + offset, row_bytes);
    }
    const uint64_t position = gradients[next].row;
    const std::byte* __restrict values = gradients[next].values;
    float* __restrict sum = sums.data();
    if (next > 0 && gradients[next - 1].row == position) {
      for (uint64_t i = 0; i < width; ++i) sum[i] += load(values, i);
    } else {
      std::memcpy(sum, values, row_bytes);
    }
    if (next + 1 < gradients.size() && gradients[next + 1].row == position) continue;

    float* __restrict row = run.parameters.rows + position * width;
    float* __restrict state = run.parameters.state + position * state_width;
    for (uint64_t i = 0; i < width; ++i)
      row[i] -= optimizer.change(sum[i] * share, state, i, width);
  }
}

#if defined(__x86_64__)
template <typename Optimizer>
GRAPHFEED_AVX2 void update_avx2(const Optimizer& optimizer, const Run& run) {
  update(optimizer, run);
}
#endif

// Division and roots take most of the arithmetic, and wider vectors than AVX2's do no more of them.
template <typename Optimizer>
void update_in_parallel(const Optimizer& optimizer, const Run& whole,
                        [[maybe_unused]] SimdLevel level) {
  const auto start_of_row = [&](uint64_t at) {
    const auto& all = whole.gradients;
    while (at > 0 && at < all.size() && all[at].row == all[at - 1].row) ++at;
    return at;
  };
  const uint64_t row_bytes = whole.parameters.width * sizeof(float);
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
  if (optimizer == "sgd") return Sgd::kStateFactor;
  if (optimizer == "adagrad") return Adagrad::kStateFactor;
  if (optimizer == "adam") return Adam::kStateFactor;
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

  const Run whole{sorted, parameters, 1.0F / static_cast<float>(world_size)};
  const auto narrow = [](double value) { return static_cast<float>(value); };
  if (const auto& adam = rule.adam(); rule.has_adam()) {
    const double step_size = rule.lr() * std::sqrt(1 - portable_power(adam.beta2(), step)) /
                             (1 - portable_power(adam.beta1(), step));
    update_in_parallel(Adam{narrow(step_size), narrow(1 - adam.beta1()), narrow(1 - adam.beta2()),
                            narrow(adam.eps())},
                       whole, level);
  } else if (const auto& adagrad = rule.adagrad(); rule.has_adagrad()) {
    const double lr = rule.lr() / (1 + static_cast<double>(step - 1) * adagrad.lr_decay());
    update_in_parallel(
        Adagrad{narrow(lr), narrow(adagrad.initial_accumulator_value()), narrow(adagrad.eps())},
        whole, level);
  } else {
    update_in_parallel(Sgd{narrow(rule.lr())}, whole, level);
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
  const uint64_t width = parameters.width;
  const uint64_t state_width = state_factor(rpc::optimizer_of(rule)).value() * width;
  std::vector<float> rows(touched.size() * width);
  std::vector<float> state(touched.size() * state_width);
  for (size_t i = 0; i < touched.size(); ++i) {
    std::copy_n(parameters.rows + touched[i] * width, width, rows.data() + i * width);
    std::copy_n(parameters.state + touched[i] * state_width, state_width,
                state.data() + i * state_width);
  }
  const Parameters copies{rows.data(), state.data(), width};
  apply_rule(rule, step, world_size, std::move(gradients), copies);

  const auto is_finite = [&](const Parameters& all, uint64_t row) {
    return are_finite(reinterpret_cast<const std::byte*>(all.rows + row * width), width) &&
           are_finite(reinterpret_cast<const std::byte*>(all.state + row * state_width),
                      state_width);
  };
  for (size_t i = 0; i < touched.size(); ++i) {
    if (!is_finite(copies, i) && is_finite(parameters, touched[i])) return touched[i];
  }
  return std::nullopt;
}

float safe_magnitude(const v1::UpdateRule& rule, uint64_t world_size, uint64_t count) {
  // Added to the largest float, anything below 2^103 (1e31) is rounded away. The rest is margin.
  constexpr double kHarmless = 1e30;
  // A gradient with a larger square is refused, so no first moment is larger.
  constexpr double kLargestMoment = 2e19;
  const double lr = std::max(rule.lr(), 1.0);
  double sum = kHarmless / lr;  // The most that a row's gradients may come to.
  if (rule.has_adagrad()) sum = std::min(std::sqrt(kHarmless), sum * rule.adagrad().eps());
  if (const auto& adam = rule.adam(); rule.has_adam()) {
    const double step_size = std::max(rule.lr() / (1 - adam.beta1()), 1.0);
    const double change = step_size * kLargestMoment / std::min(adam.eps(), 1.0);
    sum = change < kHarmless ? std::sqrt(kHarmless) : 0;
  }
  return static_cast<float>(sum / static_cast<double>(world_size * std::max<uint64_t>(count, 1)));
}

bool are_below(float limit, const std::byte* values, uint64_t count) {
  // Magnitudes are in the order of their bits, and one that reaches the limit carries into the
  // sign.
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
