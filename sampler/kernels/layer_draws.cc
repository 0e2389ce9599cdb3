#include "graphfeed/sampler/kernels/layer_draws.h"

#include <algorithm>
#include <bit>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace graphfeed {
namespace {

constexpr uint64_t kBlock = 64;  // Edges for each word of flags.

// MurmurHash3's last step, a bijection, on one number or on a vector of them.
template <typename T>
[[gnu::always_inline]] inline void scramble(T& value) {
  value = (value ^ (value >> 16)) * 0x85ebca6bU;
  value = (value ^ (value >> 13)) * 0xc2b2ae35U;
  value ^= value >> 16;
}

// Each sets bit i if the number of fingerprint i is at most `highest`, and may set bits past
// `count`.
uint64_t flag_baseline(const uint32_t* fingerprints, uint64_t count, uint32_t key,
                       uint32_t highest) {
  uint64_t flags = 0;
  for (uint64_t i = 0; i < count; ++i) {
    uint32_t number = fingerprints[i] ^ key;
    scramble(number);
    flags |= uint64_t{number <= highest} << i;
  }
  return flags;
}

#if defined(__x86_64__)
GRAPHFEED_AVX2 uint64_t flag_avx2(const uint32_t* fingerprints, uint64_t count, uint32_t key,
                                  uint32_t highest) {
  using Vector = uint32_t __attribute__((vector_size(32)));
  uint64_t flags = 0;
  for (uint64_t i = 0; i < count; i += 8) {
    Vector numbers =
        Vector(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(fingerprints + i))) ^ key;
    scramble(numbers);
    flags |= static_cast<uint64_t>(_mm256_movemask_ps(__m256(numbers <= highest))) << i;
  }
  return flags;
}

GRAPHFEED_AVX512 uint64_t flag_avx512(const uint32_t* fingerprints, uint64_t count, uint32_t key,
                                      uint32_t highest) {
  using Vector = uint32_t __attribute__((vector_size(64)));
  uint64_t flags = 0;
  for (uint64_t i = 0; i < count; i += 16) {
    Vector numbers = Vector(_mm512_loadu_si512(fingerprints + i)) ^ key;
    scramble(numbers);
    flags |= uint64_t{_mm512_cmple_epu32_mask(__m512i(numbers),
                                              _mm512_set1_epi32(static_cast<int>(highest)))}
             << i;
  }
  return flags;
}
#endif

auto flagger_for([[maybe_unused]] SimdLevel level) {
#if defined(__x86_64__)
  if (level == SimdLevel::kAvx512) return flag_avx512;
  if (level == SimdLevel::kAvx2) return flag_avx2;
#endif
  return flag_baseline;
}

}  // namespace

void prefetch_for_layer(const Candidates& list) {
  const uint32_t* fingerprints = list.shard->fingerprints + list.first;
  for (uint64_t i = 0; i < std::min(list.size, 4 * kBlock); i += kCacheLine / sizeof(uint32_t))
    prefetch(fingerprints + i);
}

void draw_layer(const DrawRule& rule, const Candidates& list, SimdLevel level,
                Scratch<uint64_t>& positions) {
  const auto flag = flagger_for(level);
  const auto highest = static_cast<uint32_t>(((uint64_t{rule.fanout} << 32) - 1) / list.open);
  const uint32_t* fingerprints = list.shard->fingerprints + list.first;
  const auto take_from = [&](uint64_t begin, uint64_t end) {
    for (; begin < end; begin += kBlock) {
      const uint64_t count = std::min(kBlock, end - begin);
      uint64_t flags = flag(fingerprints + begin, count, rule.key >> 32, highest) &
                       ~uint64_t{0} >> (kBlock - count);
      for (; flags != 0; flags &= flags - 1) positions.push_back(begin + std::countr_zero(flags));
    }
  };
  uint64_t begin = 0;
  for (const Gap& gap : list.gaps) take_from(std::exchange(begin, gap.start + gap.size), gap.start);
  take_from(begin, list.size);
}

}  // namespace graphfeed
