#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/common/simd.h"
#include "graphfeed/proto/step_terms.h"

// Sparse SGD, Adagrad and Adam. Only rows that have a gradient change, and so does their state.
namespace graphfeed::tables {

// How many floats of state the optimiser keeps in the table for each float of a row. Empty for an
// unknown optimiser.
std::optional<uint64_t> state_factor(const std::string& optimizer);

struct Gradient {
  uint64_t row;
  const std::byte* values;  // Floats, aligned or not.
};

struct FloatRows {
  float* values;
  uint64_t width;

  float* row(uint64_t position) const { return values + position * width; }
};

struct Parameters {
  FloatRows rows;
  // For Adam, each row has its first moments and then its second moments. The row optimisers have
  // one entry for each of their state tables.
  std::vector<FloatRows> state;
};

// Applies one update. A row's gradients are summed in the order given, and divided by `world_size`
// or, for the row optimisers, by their number. `step` is the update's number, from 1. The result is
// the same for every SIMD level and number of threads.
void apply_rule(const v1::UpdateRule& rule, uint64_t step, uint64_t world_size,
                std::vector<Gradient> gradients, const Parameters& parameters,
                SimdLevel level = simd_level());

// The first finite row that apply_rule would leave with a NaN or an infinity, in its values or its
// state. It works on copies of the rows, and so costs more than the update.
std::optional<uint64_t> find_overflow(const v1::UpdateRule& rule, uint64_t step,
                                      uint64_t world_size, std::vector<Gradient> gradients,
                                      const Parameters& parameters);

// No row can overflow in an update if each rank's gradient values are below this in magnitude.
// `count` is the number of that rank's gradient rows.
float safe_magnitude(const v1::UpdateRule& rule, uint64_t world_size, uint64_t count);

// Whether all of `count` floats, aligned or not, are below the limit in magnitude. NaN is not.
bool are_below(float limit, const std::byte* values, uint64_t count);
bool are_finite(const std::byte* values, uint64_t count);

}  // namespace graphfeed::tables
