#include "graphfeed/sampler/rows/widening.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "graphfeed/common/arithmetic.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace graphfeed {
namespace {

constexpr uint64_t kLineValues = kCacheLine / sizeof(float);
// The processor drops some prefetches of a longer burst.
constexpr uint64_t kBurstLines = 16;
constexpr uint64_t kBurstRows = 8;

// The rows and their quantization, in a form that stays in registers while the output is written.
struct CodedRows {
  CodedRows(RowAddresses rows, const Quantization& table)
      : rows(rows),
        width(table.width()),
        zeroes(table.zeroes()),
        steps(table.steps()),
        lowest(table.lowest()),
        highest(table.highest()),
        fetched_bytes(std::min(table.row_bytes(), kPrefetchDistance * kCacheLine)),
        burst(std::bit_floor(std::clamp<uint64_t>(
            kBurstLines / divide_up(fetched_bytes, kCacheLine), 1, kBurstRows))) {}

  // Call it for the rows in order. It prefetches a burst of rows at a time, two bursts ahead. With
  // a row's arithmetic between one prefetch and the next, scattered rows take 50% longer.
  [[gnu::always_inline]] const std::byte* take(size_t row) const {
    if ((row & (burst - 1)) == 0) {
      const size_t end = std::min(row + 3 * burst, rows.size());
      for (size_t ahead = row == 0 ? 0 : row + 2 * burst; ahead < end; ++ahead)
        prefetch_bytes(rows[ahead], fetched_bytes);
    }
    return rows[row];
  }

  RowAddresses rows;
  uint64_t width;
  const float* zeroes;
  const float* steps;
  const float* lowest;
  const float* highest;
  uint64_t fetched_bytes;
  size_t burst;
};

using FourValues = float __attribute__((vector_size(16)));

template <uint32_t kBits>
[[gnu::always_inline]] inline float widen_one(const CodedRows& in, const std::byte* row,
                                              uint64_t column) {
  constexpr uint32_t kLast = (1U << kBits) - 1;
  const uint32_t code =
      static_cast<uint32_t>(row[column * kBits / 8]) >> column * kBits % 8 & kLast;
  // A look-up, since branches would be mispredicted in sparse columns.
  const std::array values{(static_cast<float>(code) - in.zeroes[column]) * in.steps[column],
                          in.lowest[column], in.highest[column]};
  return values[(code == 0) + 2 * (code == kLast)];
}

[[gnu::always_inline]] inline FourValues load_four(const float* from) {
  FourValues values;
  std::memcpy(&values, from, sizeof(values));
  return values;
}

// Here and in the wider forms, `column` is even.
template <uint32_t kBits>
[[gnu::always_inline]] inline FourValues widen_four(const CodedRows& in, const std::byte* row,
                                                    uint64_t column) {
  using FourCodes = int32_t __attribute__((vector_size(16)));
  constexpr int32_t kLast = (1 << kBits) - 1;
  int32_t word = 0;
  std::memcpy(&word, row + column * kBits / 8, 4 * kBits / 8);
  const FourCodes codes =
      FourCodes{word, word >> kBits, word >> 2 * kBits, word >> 3 * kBits} & kLast;
  const FourValues values =
      (__builtin_convertvector(codes, FourValues) - load_four(in.zeroes + column)) *
      load_four(in.steps + column);
  const FourValues ends =
      codes == 0 ? load_four(in.lowest + column) : load_four(in.highest + column);
  return ((codes == 0) | (codes == kLast)) ? ends : values;
}

// Takes values in order, and stores them through the cache.
struct PlainOutput {
  void add(float value) { *next++ = value; }
  void add(FourValues values) {
    std::memcpy(next, &values, sizeof(values));
    next += 4;
  }

  float* next;
};

template <uint32_t kBits, typename Output>
[[gnu::always_inline]] inline void finish_row(const CodedRows& in, const std::byte* row,
                                              uint64_t column, Output& out) {
  for (; column + 4 <= in.width; column += 4) out.add(widen_four<kBits>(in, row, column));
  for (; column < in.width; ++column) out.add(widen_one<kBits>(in, row, column));
}

template <uint32_t kBits, typename Output>
void widen_baseline(const CodedRows in, Output out) {
  for (size_t row = 0; row < in.rows.size(); ++row) finish_row<kBits>(in, in.take(row), 0, out);
}

#if defined(__x86_64__)

// Like PlainOutput, but bypasses the cache. The stores are consecutive, so the processor combines
// them into whole lines.
struct StreamedOutput {
  void add(float value) {
    _mm_stream_si32(reinterpret_cast<int*>(next++), std::bit_cast<int>(value));
  }
  void add(FourValues values) {
    if (reinterpret_cast<uintptr_t>(next) % sizeof(values) == 0) {
      _mm_stream_ps(next, values);
    } else {
      const auto halves = __m128i(values);
      _mm_stream_si64(reinterpret_cast<long long*>(next), halves[0]);
      _mm_stream_si64(reinterpret_cast<long long*>(next + 2), halves[1]);
    }
    next += 4;
  }

  float* next;
};

template <uint32_t kBits>
[[gnu::always_inline]] GRAPHFEED_AVX2 inline __m256 widen_eight(const CodedRows& in,
                                                                const std::byte* row,
                                                                uint64_t column) {
  const __m256i last = _mm256_set1_epi32((1 << kBits) - 1);
  __m256i codes;
  if constexpr (kBits == 8) {
    codes = _mm256_cvtepu8_epi32(_mm_loadu_si64(row + column));
  } else {
    const __m256i word = _mm256_broadcastd_epi32(_mm_loadu_si32(row + column / 2));
    codes = _mm256_and_si256(
        _mm256_srlv_epi32(word, _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28)), last);
  }
  __m256 values = (_mm256_cvtepi32_ps(codes) - _mm256_loadu_ps(in.zeroes + column)) *
                  _mm256_loadu_ps(in.steps + column);
  values = _mm256_blendv_ps(values, _mm256_loadu_ps(in.lowest + column),
                            __m256(_mm256_cmpeq_epi32(codes, _mm256_setzero_si256())));
  return _mm256_blendv_ps(values, _mm256_loadu_ps(in.highest + column),
                          __m256(_mm256_cmpeq_epi32(codes, last)));
}

template <uint32_t kBits, typename Output>
GRAPHFEED_AVX2 void widen_avx2(const CodedRows in, Output out) {
  for (size_t row = 0; row < in.rows.size(); ++row) {
    const std::byte* codes = in.take(row);
    uint64_t column = 0;
    for (; column + 8 <= in.width; column += 8) {
      const __m256 values = widen_eight<kBits>(in, codes, column);
      out.add(_mm256_castps256_ps128(values));
      out.add(_mm256_extractf128_ps(values, 1));
    }
    finish_row<kBits>(in, codes, column, out);
  }
}

// Decodes `count` columns, at most 16. Masks keep the loads within the row and the quantization.
template <uint32_t kBits>
[[gnu::always_inline]] GRAPHFEED_AVX512 inline __m512 widen_sixteen(const CodedRows& in,
                                                                    const std::byte* row,
                                                                    uint64_t column,
                                                                    uint64_t count) {
  const auto lanes = static_cast<__mmask16>((1U << count) - 1);
  const __m512i last = _mm512_set1_epi32((1 << kBits) - 1);
  const auto bytes = static_cast<__mmask16>((1U << (count * kBits + 7) / 8) - 1);
  const __m128i packed = _mm_maskz_loadu_epi8(bytes, row + column * kBits / 8);
  __m512i codes;
  if constexpr (kBits == 8) {
    codes = _mm512_maskz_cvtepu8_epi32(lanes, packed);
  } else {
    const __m512i pairs = _mm512_maskz_cvtepu8_epi64(static_cast<__mmask8>(bytes), packed);
    codes = (pairs | pairs << 28) & last;
  }
  __m512 values =
      (_mm512_maskz_cvtepi32_ps(lanes, codes) - _mm512_maskz_loadu_ps(lanes, in.zeroes + column)) *
      _mm512_maskz_loadu_ps(lanes, in.steps + column);
  values = _mm512_mask_loadu_ps(values, _mm512_mask_testn_epi32_mask(lanes, codes, codes),
                                in.lowest + column);
  return _mm512_mask_loadu_ps(values, _mm512_mask_cmpeq_epi32_mask(lanes, codes, last),
                              in.highest + column);
}

template <uint32_t kBits>
GRAPHFEED_AVX512 void widen_avx512(const CodedRows in, float* out) {
  // Prefetch the output: a store waits for its line to be read, and the hardware prefetcher does
  // not run far enough ahead.
  constexpr uint64_t kOutputLead = 32 * kLineValues;
  const uint64_t rest = in.width % kLineValues;
  for (size_t row = 0; row < in.rows.size(); ++row, out += in.width) {
    const std::byte* codes = in.take(row);
    uint64_t column = 0;
    for (; column + kLineValues <= in.width; column += kLineValues) {
      __builtin_prefetch(out + column + kOutputLead, 1);
      _mm512_storeu_ps(out + column, widen_sixteen<kBits>(in, codes, column, kLineValues));
    }
    if (rest == 0) continue;
    __builtin_prefetch(out + column + kOutputLead, 1);
    _mm512_mask_storeu_ps(out + column, (1U << rest) - 1,
                          widen_sixteen<kBits>(in, codes, column, rest));
  }
}

// Drops the first `count` values of `earlier`, and appends as many from the start of `later`.
[[gnu::always_inline]] GRAPHFEED_AVX512 inline __m512 shift_in(__m512 earlier, __m512 later,
                                                               uint64_t count) {
  const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  return _mm512_permutex2var_ps(
      earlier, _mm512_add_epi32(lanes, _mm512_set1_epi32(static_cast<int>(count))), later);
}

// Builds each output line in a register, so that every store is a whole aligned line.
template <uint32_t kBits>
GRAPHFEED_AVX512 void stream_avx512(const CodedRows in, float* out) {
  const uint64_t rest = in.width % kLineValues;
  __m512 latest = _mm512_setzero_ps();  // The last 16 values,
  uint64_t waiting = 0;                 // of which this many are not yet written.
  for (size_t row = 0; row < in.rows.size(); ++row) {
    const std::byte* codes = in.take(row);
    uint64_t column = 0;
    for (; column + kLineValues <= in.width; column += kLineValues, out += kLineValues) {
      const __m512 values = widen_sixteen<kBits>(in, codes, column, kLineValues);
      _mm512_stream_ps(out, shift_in(latest, values, kLineValues - waiting));
      latest = values;
    }
    if (rest == 0) continue;
    const __m512 values = widen_sixteen<kBits>(in, codes, column, rest);
    if (waiting + rest >= kLineValues) {
      _mm512_stream_ps(out, shift_in(latest, values, kLineValues - waiting));
      out += kLineValues;
    }
    latest = shift_in(latest, values, rest);
    waiting = (waiting + rest) % kLineValues;
  }
  _mm512_mask_storeu_ps(out, (1U << waiting) - 1, shift_in(latest, latest, kLineValues - waiting));
}

#endif

template <uint32_t kBits>
void widen(const CodedRows in, float* out, [[maybe_unused]] bool stream,
           [[maybe_unused]] SimdLevel level) {
#if defined(__x86_64__)
  if (level == SimdLevel::kAvx512)
    return stream ? stream_avx512<kBits>(in, out) : widen_avx512<kBits>(in, out);
  if (level == SimdLevel::kAvx2)
    return stream ? widen_avx2<kBits>(in, StreamedOutput{out})
                  : widen_avx2<kBits>(in, PlainOutput{out});
  if (stream) return widen_baseline<kBits>(in, StreamedOutput{out});
#endif
  widen_baseline<kBits>(in, PlainOutput{out});
}

}  // namespace

void widen_rows(RowAddresses rows, const Quantization& quantization, std::byte* out, bool stream,
                SimdLevel level) {
  if (quantization.width() == 0) return;
  const CodedRows in(rows, quantization);
  (quantization.bits == 8 ? widen<8> : widen<4>)(in, reinterpret_cast<float*>(out),
                                                 stream && !streams_rows_slowly(), level);
}

}  // namespace graphfeed
