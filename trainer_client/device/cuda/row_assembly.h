#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define GRAPHFEED_ON_BOTH __host__ __device__
#else
#define GRAPHFEED_ON_BOTH
#endif

// The kernel that makes a feature's tensor from cached and uploaded rows. It is plain C++, so that
// the very same code is tested without a GPU.
namespace graphfeed::cuda {

enum class Widening { kNone, kFloat16, kBFloat16, k8Bit, k4Bit };

// How a feature's stored rows become those of its tensor.
struct RowFormat {
  uint64_t stored_bytes = 0;
  Widening widening = Widening::kNone;
  // For 8 and 4 bits: the number of values in a row, and the Quantization's table on the device.
  uint64_t columns = 0;
  const float* table = nullptr;

  GRAPHFEED_ON_BOTH uint64_t delivered_bytes() const {
    if (widening == Widening::k8Bit || widening == Widening::k4Bit) return columns * sizeof(float);
    return widening == Widening::kNone ? stored_bytes : 2 * stored_bytes;
  }
};

// The kernel's arguments. All pointers are device addresses, and multiples of 16.
struct RowAssembly {
  std::byte* out;
  const std::byte* uploaded;
  const std::byte* cached;
  // For each output row, its number among the uploaded rows, or the bitwise complement of its
  // number among the cached rows. Null if all rows are uploaded, in order.
  const int64_t* places;
  uint64_t rows;
  RowFormat format;
};

// The elements that one thread moves with one instruction.
template <typename Element, int kCount>
struct alignas(sizeof(Element) * kCount) Unit {
  Element elements[kCount];  // NOLINT(*-avoid-c-arrays): std::array is for the host only.
};

GRAPHFEED_ON_BOTH inline uint32_t widen_float16(uint32_t half) {
  const uint32_t sign = (half & 0x8000) << 16;
  const uint32_t exponent = half >> 10 & 0x1f;
  const uint32_t fraction = half & 0x3ff;
  if (exponent == 0x1f) return sign | 0x7f800000 | fraction << 13;
  if (exponent > 0) return sign | (exponent + 127 - 15) << 23 | fraction << 13;
  const float subnormal = static_cast<float>(fraction) * 0x1p-24F;
  uint32_t bits = 0;
  memcpy(&bits, &subnormal, sizeof(bits));
  return sign | bits;
}

// Copy, WidenHalves and WidenCodes are the Moves. A Move's read() computes the unit at `index` of a
// delivered row from the stored row.
template <typename Element, int kCount>
struct Copy {
  using To = Unit<Element, kCount>;
  GRAPHFEED_ON_BOTH static To read(const RowFormat&, const std::byte* row, uint64_t index) {
    return reinterpret_cast<const To*>(row)[index];
  }
};

template <Widening kKind, int kCount>
struct WidenHalves {
  using To = Unit<uint32_t, kCount>;
  GRAPHFEED_ON_BOTH static To read(const RowFormat&, const std::byte* row, uint64_t index) {
    const auto halves = reinterpret_cast<const Unit<uint16_t, kCount>*>(row)[index];
    To wide{};
    for (int i = 0; i < kCount; ++i) {
      const uint32_t half = halves.elements[i];
      wide.elements[i] = kKind == Widening::kFloat16 ? widen_float16(half) : half << 16;
    }
    return wide;
  }
};

// The arithmetic of common/quantization.h, to the bit. Never compile it with --use_fast_math, which
// flushes subnormal numbers.
template <Widening kKind, int kCount>
struct WidenCodes {
  using To = Unit<float, kCount>;
  GRAPHFEED_ON_BOTH static To read(const RowFormat& format, const std::byte* row, uint64_t index) {
    constexpr uint32_t kBits = kKind == Widening::k8Bit ? 8 : 4;
    constexpr uint32_t kLastCode = (1U << kBits) - 1;
    const float* const zeroes = format.table;
    const float* const steps = zeroes + format.columns;
    const float* const lowest = steps + format.columns;
    const float* const highest = lowest + format.columns;
    To wide{};
    for (int i = 0; i < kCount; ++i) {
      const uint64_t column = index * kCount + i;
      const uint32_t code =
          static_cast<uint32_t>(row[column * kBits / 8]) >> column * kBits % 8 & kLastCode;
      wide.elements[i] = code == 0 ? lowest[column]
                         : code == kLastCode
                             ? highest[column]
                             : (static_cast<float>(code) - zeroes[column]) * steps[column];
    }
    return wide;
  }
};

template <typename Move>
GRAPHFEED_ON_BOTH uint64_t units_in_row(const RowFormat& format) {
  return format.delivered_bytes() / sizeof(typename Move::To);
}

// Neighbouring threads take neighbouring units, so both reads and writes coalesce at any width.
template <typename Move>
GRAPHFEED_ON_BOTH void assemble_share(const RowAssembly& job, uint64_t thread, uint64_t threads) {
  const uint64_t width = units_in_row<Move>(job.format);
  for (uint64_t unit = thread; unit < job.rows * width; unit += threads) {
    const uint64_t row = unit / width;
    const int64_t place = job.places ? job.places[row] : static_cast<int64_t>(row);
    const std::byte* const source = place < 0 ? job.cached : job.uploaded;
    const auto position = static_cast<uint64_t>(place < 0 ? ~place : place);
    reinterpret_cast<typename Move::To*>(job.out)[unit] =
        Move::read(job.format, source + position * job.format.stored_bytes, unit - row * width);
  }
}

template <template <Widening, int> class Widen, Widening kKind, typename Launch>
void with_widest_widening(uint64_t delivered_bytes, Launch launch) {
  if (delivered_bytes % 16 == 0) return launch(Widen<kKind, 4>());
  if (delivered_bytes % 8 == 0) return launch(Widen<kKind, 2>());
  launch(Widen<kKind, 1>());
}

// Calls `launch` with the Move of the widest unit that divides a row.
template <typename Launch>
void with_widest_move(const RowFormat& format, Launch launch) {
  const uint64_t bytes = format.delivered_bytes();
  switch (format.widening) {
    case Widening::kFloat16:
      return with_widest_widening<WidenHalves, Widening::kFloat16>(bytes, launch);
    case Widening::kBFloat16:
      return with_widest_widening<WidenHalves, Widening::kBFloat16>(bytes, launch);
    case Widening::k8Bit:
      return with_widest_widening<WidenCodes, Widening::k8Bit>(bytes, launch);
    case Widening::k4Bit:
      return with_widest_widening<WidenCodes, Widening::k4Bit>(bytes, launch);
    case Widening::kNone:
      break;
  }
  if (bytes % 16 == 0) return launch(Copy<uint32_t, 4>());
  if (bytes % 8 == 0) return launch(Copy<uint32_t, 2>());
  if (bytes % 4 == 0) return launch(Copy<uint32_t, 1>());
  if (bytes % 2 == 0) return launch(Copy<uint16_t, 1>());
  launch(Copy<uint8_t, 1>());
}

}  // namespace graphfeed::cuda
