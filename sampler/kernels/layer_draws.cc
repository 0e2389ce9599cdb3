#include "graphfeed/sampler/kernels/layer_draws.h"

#include <algorithm>
#include <bit>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace graphfeed {
namespace {

constexpr uint64_t kBlock = 64;  // Edges for each word of flags.

struct LayerKeys {
  uint32_t current;
  uint32_t next;
  uint32_t turned;
};

// Turns a fingerprint, or a vector of them, into its source's random number.
template <bool kDrifts, typename T>
[[gnu::always_inline]] inline void to_number(T& value, LayerKeys keys) {
  if constexpr (kDrifts) {
    const T phase = value * 0x9e3779b1U;
    value = phase < keys.turned ? value ^ keys.next : value ^ keys.current;
  } else {
    value ^= keys.current;
  }
  // MurmurHash3's finaliser, a bijection.
  value = (value ^ (value >> 16)) * 0x85ebca6bU;
  value = (value ^ (value >> 13)) * 0xc2b2ae35U;
  value ^= value >> 16;
}

// Each flag_ function sets bit i if fingerprint i's random number is at most `highest`. It may set
// bits past `count`.
template <bool kDrifts>
uint64_t flag_baseline(const uint32_t* fingerprints, uint64_t count, LayerKeys keys,
                       uint32_t highest) {
  uint64_t flags = 0;
  for (uint64_t i = 0; i < count; ++i) {
    uint32_t number = fingerprints[i];
    to_number<kDrifts>(number, keys);
    flags |= uint64_t{number <= highest} << i;
  }
  return flags;
}

#if defined(__x86_64__)
template <bool kDrifts>
GRAPHFEED_AVX2 uint64_t flag_avx2(const uint32_t* fingerprints, uint64_t count, LayerKeys keys,
                                  uint32_t highest) {
  using Vector = uint32_t __attribute__((vector_size(32)));
  uint64_t flags = 0;
  for (uint64_t i = 0; i < count; i += 8) {
    auto numbers = Vector(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(fingerprints + i)));
    to_number<kDrifts>(numbers, keys);
    flags |= static_cast<uint64_t>(_mm256_movemask_ps(__m256(numbers <= highest))) << i;
  }
  return flags;
}

template <bool kDrifts>
GRAPHFEED_AVX512 uint64_t flag_avx512(const uint32_t* fingerprints, uint64_t count, LayerKeys keys,
                                      uint32_t highest) {
  using Vector = uint32_t __attribute__((vector_size(64)));
  uint64_t flags = 0;
  for (uint64_t i = 0; i < count; i += 16) {
    auto numbers = Vector(_mm512_loadu_si512(fingerprints + i));
    to_number<kDrifts>(numbers, keys);
    flags |= uint64_t{_mm512_cmple_epu32_mask(__m512i(numbers),
                                              _mm512_set1_epi32(static_cast<int>(highest)))}
             << i;
  }
  return flags;
}
#endif

template <bool kDrifts>
auto* flagger_for([[maybe_unused]] SimdLevel level) {
#if defined(__x86_64__)
  if (level == SimdLevel::kAvx512) return &flag_avx512<kDrifts>;
  if (level == SimdLevel::kAvx2) return &flag_avx2<kDrifts>;
#endif
  return &flag_baseline<kDrifts>;
}

}  // namespace

void prefetch_for_layer(const Candidates& list) {
  const uint32_t* fingerprints = list.shard->fingerprints + list.first;
  for (uint64_t i = 0; i < std::min(list.size, 4 * kBlock); i += kCacheLine / sizeof(uint32_t))
    prefetch(fingerprints + i);
}

void draw_layer(const DrawRule& rule, LayerDrift drift, const Candidates& list, SimdLevel level,
                Scratch<uint64_t>& positions) {
  const auto flag = drift.turned > 0 ? flagger_for<true>(level) : flagger_for<false>(level);
  const LayerKeys keys{static_cast<uint32_t>(rule.key >> 32),
                       static_cast<uint32_t>(drift.next_key >> 32), drift.turned};
  const auto highest = static_cast<uint32_t>(((uint64_t{rule.fanout} << 32) - 1) / list.open);
  const uint32_t* fingerprints = list.shard->fingerprints + list.first;
  const auto take_from = [&](uint64_t begin, uint64_t end) {
    for (; begin < end; begin += kBlock) {
      const uint64_t count = std::min(kBlock, end - begin);
      uint64_t flags =
          flag(fingerprints + begin, count, keys, highest) & ~uint64_t{0} >> (kBlock - count);
      for (; flags != 0; flags &= flags - 1) positions.push_back(begin + std::countr_zero(flags));
    }
  };
  uint64_t begin = 0;
  for (const Gap& gap : list.gaps) take_from(std::exchange(begin, gap.start + gap.size), gap.start);
  take_from(begin, list.size);
}

}  // namespace graphfeed
