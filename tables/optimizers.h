#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/common/simd.h"
#include "graphfeed/proto/step_terms.h"

// Sparse SGD, Adagrad and Adam. Only rows that have a gradient change, and so does their state.
namespace graphfeed::tables {

// How many floats of state the table itself keeps for each of a row's. Empty if it is unknown.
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
  // Adam's has each row's first moments and then its second. The row optimisers have one for each
  // of their tables of state.
  std::vector<FloatRows> state;
};

// A row's gradients are summed in the order given, and divided by `world_size` or, by the row
// optimisers, by their number. `step` counts from 1. Neither the level nor the number of threads
// changes a byte.
void apply_rule(const v1::UpdateRule& rule, uint64_t step, uint64_t world_size,
                std::vector<Gradient> gradients, const Parameters& parameters,
                SimdLevel level = simd_level());

// The first row that apply_rule would leave with a NaN or an infinity, in itself or in its state,
// and that has none now. It works on copies of the rows, and so costs more than the step.
std::optional<uint64_t> find_overflow(const v1::UpdateRule& rule, uint64_t step,
                                      uint64_t world_size, std::vector<Gradient> gradients,
                                      const Parameters& parameters);

// No row can overflow in a step if each rank's values are below this in magnitude. `count` is the
// number of that rank's gradients.
float safe_magnitude(const v1::UpdateRule& rule, uint64_t world_size, uint64_t count);

// Whether all of `count` floats, aligned or not, are below the limit in magnitude. NaN is not.
bool are_below(float limit, const std::byte* values, uint64_t count);
bool are_finite(const std::byte* values, uint64_t count);

}  // namespace graphfeed::tables
