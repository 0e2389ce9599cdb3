#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "graphfeed/common/dtype.h"

namespace graphfeed {

// One stored number of any dtype.
double read_double(DType dtype, const std::byte* number);
// `dtype` must be an integer type.
int64_t read_integer(DType dtype, const std::byte* number);

// Integer and float times are both compared as integers. This maps a float64's bits to an integer
// that sorts as the float does, and is its own inverse.
constexpr int64_t flip_time_bits(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

// Adding zero makes -0 equal to 0.
inline int64_t time_key(double time) { return flip_time_bits(std::bit_cast<int64_t>(time + 0.0)); }

}  // namespace graphfeed
