#include "graphfeed/tables/initial_rows.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "graphfeed/common/error.h"
#include "graphfeed/common/parallel.h"
#include "graphfeed/common/random.h"
#include "graphfeed/common/simd.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {
namespace {

constexpr double kLargestScale = 1e30;

// Between -1 and 1, and never 0.
double centred(uint32_t random) { return (random + 0.5) / 0x1p31 - 1; }

// For a positive, normal number, to 11 digits. The C library's last digit varies by processor.
double portable_log(double value) {
  constexpr int kFractionBits = 52;
  const auto bits = std::bit_cast<int64_t>(value);
  const int64_t exponent =
      (bits - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)) >> kFractionBits;
  const auto near_one = std::bit_cast<double>(bits - exponent * (int64_t{1} << kFractionBits));
  // log(x) = 2 atanh((x - 1) / (x + 1)), and atanh(t) = t + t^3 / 3 + t^5 / 5 + ...
  const double ratio = (near_one - 1) / (near_one + 1);
  double series = 0;
  for (const double term : {1.0 / 13, 1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1.0})
    series = series * (ratio * ratio) + term;
  return static_cast<double>(exponent) * std::numbers::ln2 + 2 * ratio * series;
}

// Marsaglia's polar method.
void fill_normal(uint64_t key, double scale, std::span<float> row) {
  for (uint64_t filled = 0, counter = 0; filled < row.size(); ++counter) {
    const uint64_t random = derive(key, counter);
    const double x = centred(random >> 32);
    const double y = centred(random);
    const double square = x * x + y * y;
    if (square >= 1) continue;
    const double factor = scale * std::sqrt(-2 * portable_log(square) / square);
    row[filled++] = static_cast<float>(x * factor);
    if (filled < row.size()) row[filled++] = static_cast<float>(y * factor);
  }
}

void fill_uniform(uint64_t key, double scale, std::span<float> row) {
  for (uint64_t i = 0; i < row.size(); ++i)
    row[i] = static_cast<float>(scale * centred(derive(key, i) >> 32));
}

}  // namespace

void check_initializer(const v1::Initializer& initializer, const v1::Table& table) {
  if (initializer.kind() == v1::Initializer::ZEROS) return;
  if (!v1::Initializer::Kind_IsValid(initializer.kind()) || rows_of(table).dtype != DType::kFloat32)
    refuse("{}: the initializer is unknown, or the dtype is not float32", label_of(table));
  if (std::isnan(initializer.scale()) || initializer.scale() < 0 ||
      initializer.scale() > kLargestScale) {
    refuse("{}: scale is {} (valid: 0 to {})", label_of(table), initializer.scale(), kLargestScale);
  }
}

std::string describe(const v1::Initializer& initializer) {
  return std::format("{} values of scale {} from the seed {}",
                     initializer.kind() == v1::Initializer::NORMAL ? "normal" : "uniform",
                     initializer.scale(), initializer.seed());
}

void fill_initial_rows(const v1::Initializer& initializer, std::span<const UserId> ids,
                       uint64_t width, float* rows) {
  if (initializer.kind() == v1::Initializer::ZEROS) return;
  const auto fill = initializer.kind() == v1::Initializer::NORMAL ? fill_normal : fill_uniform;
  for_runs_in_parallel(ids.size(), width * sizeof(float), [&](uint64_t first, uint64_t end) {
    for (uint64_t i = first; i < end; ++i)
      fill(derive(mix(initializer.seed()), ids[i]), initializer.scale(), {rows + i * width, width});
  });
}

}  // namespace graphfeed::tables
