#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graphfeed/common/dtype.h"

namespace graphfeed {

// A dense, row-major array. `owner` keeps `data` alive, and copies share it.
struct Array {
  DType dtype = DType::kInt64;
  std::vector<int64_t> shape;
  const std::byte* data = nullptr;
  std::shared_ptr<const void> owner;

  uint64_t rows() const { return shape.empty() ? 0 : shape.front(); }

  uint64_t size() const {
    uint64_t elements = 1;
    for (const int64_t extent : shape) elements *= extent;
    return elements;
  }

  uint64_t byte_count() const { return size() * size_of(dtype); }
  std::span<const std::byte> bytes() const { return {data, byte_count()}; }

  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(data), bytes().size() / sizeof(T)};
  }
};

// An array that owns `values`. Without a shape it has one dimension.
template <typename T>
Array make_array(DType dtype, std::vector<T> values, std::vector<int64_t> shape = {}) {
  if (shape.empty()) shape = {static_cast<int64_t>(values.size() * sizeof(T) / size_of(dtype))};
  auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  const auto* data = reinterpret_cast<const std::byte*>(owner->data());
  return {dtype, std::move(shape), data, std::move(owner)};
}

}  // namespace graphfeed
