#include "graphfeed/sampler/kernels/node_filter.h"

#include <algorithm>
#include <bit>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace graphfeed {
namespace {

template <typename Index>
void prefetch_beyond(std::span<const Index> nodes, size_t position) {
  prefetch(&nodes[std::min(position + NodeFilter::kNodesAhead, nodes.size() - 1)]);
}

#if defined(__x86_64__)
// The vector kernels read the filter as 32-bit words, and so need one of at most 2^32 bits.
constexpr uint64_t kMostWordsForVectors = uint64_t{1} << 26;

GRAPHFEED_AVX512 uint32_t select_avx512(std::span<const uint64_t> words,
                                        std::span<const uint32_t> nodes, uint32_t offset,
                                        uint32_t* positions) {
  using Vector = uint32_t __attribute__((vector_size(64)));
  const auto last_word = static_cast<uint32_t>(2 * words.size() - 1);
  Vector lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  uint32_t count = 0;
  for (size_t i = 0; i < nodes.size(); i += 16, lanes += 16) {
    prefetch_beyond(nodes, i);
    const __mmask16 present = _bzhi_u32(0xffff, std::min<size_t>(nodes.size() - i, 16));
    const Vector bits = Vector(_mm512_maskz_loadu_epi32(present, nodes.data() + i)) + offset;
    const __m512i found = _mm512_mask_i32gather_epi32(
        _mm512_setzero_si512(), present, __m512i(bits / 32 & last_word), words.data(), 4);
    const __mmask16 passed = _mm512_test_epi32_mask(found, __m512i(1 << bits % 32));
    _mm512_storeu_si512(positions + count, _mm512_maskz_compress_epi32(passed, __m512i(lanes)));
    count += std::popcount(passed);
  }
  return count;
}

// The number of nodes must be a multiple of 8.
GRAPHFEED_AVX2 uint32_t select_avx2(std::span<const uint64_t> words,
                                    std::span<const uint32_t> nodes, uint32_t offset,
                                    uint32_t* positions) {
  using Vector = uint32_t __attribute__((vector_size(32)));
  const auto last_word = static_cast<uint32_t>(2 * words.size() - 1);
  uint32_t count = 0;
  for (uint32_t i = 0; i < nodes.size(); i += 8) {
    prefetch_beyond(nodes, i);
    const Vector bits =
        Vector(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(nodes.data() + i))) + offset;
    const auto found = Vector(_mm256_i32gather_epi32(reinterpret_cast<const int*>(words.data()),
                                                     __m256i(bits / 32 & last_word), 4));
    const unsigned passed = _mm256_movemask_ps(__m256(found << (31 - bits % 32)));
    // The numbers of the lanes that passed, a byte each.
    const uint64_t lanes =
        _pext_u64(0x0706050403020100, _pdep_u64(passed, 0x0101010101010101) * 0xff);
    const auto own = Vector(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(static_cast<int64_t>(lanes))));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(positions + count), __m256i(own + i));
    count += std::popcount(passed);
  }
  return count;
}
#endif

}  // namespace

template <typename Index>
uint32_t NodeFilter::select(std::span<const Index> nodes, uint64_t offset,
                            [[maybe_unused]] SimdLevel level, Positions& positions) const {
  uint32_t count = 0;
  uint32_t next = 0;
#if defined(__x86_64__)
  if constexpr (sizeof(Index) == sizeof(uint32_t)) {
    if (level != SimdLevel::kBaseline && words_.size() <= kMostWordsForVectors) {
      if (level == SimdLevel::kAvx512)
        return select_avx512(words_, nodes, offset, positions.data());
      next = nodes.size() / 8 * 8;
      count = select_avx2(words_, nodes.first(next), offset, positions.data());
    }
  }
#endif
  for (; next < nodes.size(); ++next) {
    if (next % 8 == 0) prefetch_beyond(nodes, next);
    positions[count] = next;
    count += passes(nodes[next], offset);
  }
  return count;
}

template uint32_t NodeFilter::select(std::span<const uint32_t>, uint64_t, SimdLevel,
                                     Positions&) const;
template uint32_t NodeFilter::select(std::span<const uint64_t>, uint64_t, SimdLevel,
                                     Positions&) const;

}  // namespace graphfeed
