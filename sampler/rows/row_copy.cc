#include "graphfeed/sampler/rows/row_copy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "graphfeed/common/arithmetic.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace graphfeed {
namespace {

// Runs a fixed number of cache lines ahead of a copy. Of a very long row it fetches only the start;
// the hardware follows from there.
class RowPrefetcher {
 public:
  RowPrefetcher(RowAddresses rows, uint64_t row_bytes)
      : rows_(rows),
        bytes_(std::min(row_bytes, kPrefetchDistance * kCacheLine)),
        distance_(kPrefetchDistance / divide_up(bytes_, kCacheLine)) {
    for (size_t row = 0; row < std::min(distance_, rows.size()); ++row)
      prefetch_bytes(rows[row], bytes_);
  }

  void before_copying(size_t row) const {
    if (row + distance_ < rows_.size()) prefetch_bytes(rows_[row + distance_], bytes_);
  }

 private:
  RowAddresses rows_;
  uint64_t bytes_;
  size_t distance_;
};

#if defined(__x86_64__)

// Builds each output line in a register, from the end of one row and the start of the next, so that
// every store is a whole aligned line whatever the size of a row.
GRAPHFEED_AVX512 void stream_avx512(RowAddresses rows, uint64_t row_bytes, std::byte* out) {
  const RowPrefetcher prefetcher(rows, row_bytes);
  __m512i line = _mm512_setzero_si512();
  uint64_t filled = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    prefetcher.before_copying(row);
    const std::byte* next = rows[row] - filled;
    const std::byte* end = rows[row] + row_bytes;
    line = _mm512_mask_loadu_epi8(line, ~uint64_t{0} << filled, next);
    _mm512_stream_si512(reinterpret_cast<__m512i*>(out), line);
    for (next += kCacheLine, out += kCacheLine; next + kCacheLine <= end;
         next += kCacheLine, out += kCacheLine) {
      _mm512_stream_si512(reinterpret_cast<__m512i*>(out), _mm512_loadu_si512(next));
    }
    filled = end - next;
    line = _mm512_maskz_loadu_epi8(_bzhi_u64(~uint64_t{0}, filled), next);
  }
  _mm512_mask_storeu_epi8(out, _bzhi_u64(~uint64_t{0}, filled), line);
}

// Like stream_avx512(), without masked loads: a line that two rows share is assembled in memory.
template <typename StreamLine>
[[gnu::always_inline]] inline void stream_by_lines(RowAddresses rows, uint64_t row_bytes,
                                                   std::byte* out, StreamLine stream_line) {
  const RowPrefetcher prefetcher(rows, row_bytes);
  alignas(kCacheLine) std::array<std::byte, 2 * kCacheLine> seam{};
  std::byte* const middle = seam.data() + kCacheLine;
  uint64_t filled = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    prefetcher.before_copying(row);
    const std::byte* next = rows[row] + (kCacheLine - filled);
    const std::byte* end = rows[row] + row_bytes;
    std::memcpy(middle, rows[row], kCacheLine);
    stream_line(out, middle - filled);
    for (out += kCacheLine; next + kCacheLine <= end; next += kCacheLine, out += kCacheLine) {
      stream_line(out, next);
    }
    filled = end - next;
    std::memcpy(seam.data(), end - kCacheLine, kCacheLine);
  }
  std::memcpy(out, middle - filled, filled);
}

GRAPHFEED_AVX2 void stream_line_avx2(std::byte* to, const std::byte* from) {
  for (uint64_t offset = 0; offset < kCacheLine; offset += sizeof(__m256i)) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + offset),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + offset)));
  }
}

void stream_line_sse2(std::byte* to, const std::byte* from) {
  for (uint64_t offset = 0; offset < kCacheLine; offset += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + offset),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + offset)));
  }
}

GRAPHFEED_AVX2 void stream_avx2(RowAddresses rows, uint64_t row_bytes, std::byte* out) {
  stream_by_lines(rows, row_bytes, out, stream_line_avx2);
}

#endif

}  // namespace

void copy_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out) {
  if (row_bytes == 0) return;
  const RowPrefetcher prefetcher(rows, row_bytes);
  const auto copy = [&](auto bytes) {
    for (size_t row = 0; row < rows.size(); ++row) {
      prefetcher.before_copying(row);
      std::memcpy(out + row * bytes, rows[row], bytes);
    }
  };
  // IDs, labels and weights: a constant size compiles to one move.
  if (row_bytes == 8) return copy(std::integral_constant<size_t, 8>());
  if (row_bytes == 4) return copy(std::integral_constant<size_t, 4>());

  // Prefetch the output: a store waits for its line to be read, and the hardware prefetcher does
  // not run far enough ahead.
  constexpr uint64_t kOutputLead = 32 * kCacheLine;
  for (size_t row = 0; row < rows.size(); ++row, out += row_bytes) {
    prefetcher.before_copying(row);
    for (uint64_t offset = 0; offset < std::min(row_bytes, kOutputLead); offset += kCacheLine)
      __builtin_prefetch(out + kOutputLead + offset, 1);
    std::memcpy(out, rows[row], row_bytes);
  }
}

void deliver_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out) {
  streams_rows_slowly() ? copy_rows(rows, row_bytes, out)
                        : stream_rows(rows, row_bytes, out, simd_level());
}

void stream_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out,
                 [[maybe_unused]] SimdLevel level) {
#if defined(__x86_64__)
  if (row_bytes >= kCacheLine) {
    if (level == SimdLevel::kAvx512) return stream_avx512(rows, row_bytes, out);
    if (level == SimdLevel::kAvx2) return stream_avx2(rows, row_bytes, out);
    return stream_by_lines(rows, row_bytes, out, stream_line_sse2);
  }
#endif
  copy_rows(rows, row_bytes, out);
}

}  // namespace graphfeed
