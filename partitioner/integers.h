#pragma once

#include <span>
#include <string>

#include "graphfeed/common/array.h"
#include "graphfeed/common/error.h"

namespace graphfeed {

// Calls `function` with a span of the array's values in their own type. The array must be a list
// or a single column of integers; `what` names it in the error.
template <typename Function>
void with_integers(const Array& array, const std::string& what, Function function) {
  if (array.shape.empty() || array.size() != array.rows()) {
    refuse("{} must be a flat list of integers, and has {} dimensions", what, array.shape.size());
  }
  switch (array.dtype) {
    case DType::kInt8:
      return function(array.values<int8_t>());
    case DType::kInt16:
      return function(array.values<int16_t>());
    case DType::kInt32:
      return function(array.values<int32_t>());
    case DType::kInt64:
      return function(array.values<int64_t>());
    case DType::kUInt8:
      return function(array.values<uint8_t>());
    case DType::kUInt16:
      return function(array.values<uint16_t>());
    case DType::kUInt32:
      return function(array.values<uint32_t>());
    case DType::kUInt64:
      return function(array.values<uint64_t>());
    default:
      // An empty list has whatever dtype its library defaults to.
      if (array.rows() > 0) refuse("{} must be integers, not {}", what, name_of(array.dtype));
  }
}

}  // namespace graphfeed
