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

enum class Widening { kNone, kFloat16, kBFloat16 };

// All are addresses on the device, and multiples of 16.
struct RowAssembly {
  std::byte* out;
  const std::byte* uploaded;
  const std::byte* cached;
  // For each row, its position among the uploaded, or the complement of that among the cached.
  // Null if all are uploaded, in order.
  const int64_t* places;
  uint64_t rows;
  uint64_t row_bytes;  // As stored.
  Widening widening;
};

// What one thread moves with one instruction.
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

template <typename Element, int kCount>
struct Copy {
  using From = Unit<Element, kCount>;
  using To = From;
  GRAPHFEED_ON_BOTH static To convert(From unit) { return unit; }
};

template <Widening kKind, int kCount>
struct Widen {
  using From = Unit<uint16_t, kCount>;
  using To = Unit<uint32_t, kCount>;
  GRAPHFEED_ON_BOTH static To convert(From unit) {
    To wide{};
    for (int i = 0; i < kCount; ++i) {
      const uint32_t half = unit.elements[i];
      wide.elements[i] = kKind == Widening::kFloat16 ? widen_float16(half) : half << 16;
    }
    return wide;
  }
};

// Neighbouring threads take neighbouring units, so both reads and writes coalesce at any width.
template <typename Move>
GRAPHFEED_ON_BOTH void assemble_share(const RowAssembly& job, uint64_t thread, uint64_t threads) {
  using From = typename Move::From;
  const uint64_t width = job.row_bytes / sizeof(From);
  for (uint64_t unit = thread; unit < job.rows * width; unit += threads) {
    const uint64_t row = unit / width;
    const int64_t place = job.places ? job.places[row] : static_cast<int64_t>(row);
    const auto* source = reinterpret_cast<const From*>(place < 0 ? job.cached : job.uploaded);
    const auto position = static_cast<uint64_t>(place < 0 ? ~place : place);
    reinterpret_cast<typename Move::To*>(job.out)[unit] =
        Move::convert(source[position * width + (unit - row * width)]);
  }
}

template <Widening kKind, typename Launch>
void with_widest_widening(uint64_t row_bytes, Launch launch) {
  if (row_bytes % 8 == 0) return launch(Widen<kKind, 4>());
  if (row_bytes % 4 == 0) return launch(Widen<kKind, 2>());
  launch(Widen<kKind, 1>());
}

// Calls `launch` with the Move of the widest unit that divides a row.
template <typename Launch>
void with_widest_move(const RowAssembly& job, Launch launch) {
  if (job.widening == Widening::kFloat16)
    return with_widest_widening<Widening::kFloat16>(job.row_bytes, launch);
  if (job.widening == Widening::kBFloat16)
    return with_widest_widening<Widening::kBFloat16>(job.row_bytes, launch);
  if (job.row_bytes % 16 == 0) return launch(Copy<uint32_t, 4>());
  if (job.row_bytes % 8 == 0) return launch(Copy<uint32_t, 2>());
  if (job.row_bytes % 4 == 0) return launch(Copy<uint32_t, 1>());
  if (job.row_bytes % 2 == 0) return launch(Copy<uint16_t, 1>());
  launch(Copy<uint8_t, 1>());
}

}  // namespace graphfeed::cuda
