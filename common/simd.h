#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <emmintrin.h>
#define GRAPHFEED_AVX2 __attribute__((target("avx2,bmi2")))
#define GRAPHFEED_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi2")))
#endif

namespace graphfeed {

// Every level gives the same bytes.
enum class SimdLevel { kBaseline, kAvx2, kAvx512 };

SimdLevel best_simd_level();

// The best level, or a lower one if GRAPHFEED_SIMD is "baseline" or "avx2".
SimdLevel simd_level();

// On Skylake servers and their two successors, streaming stores are slow: prefetched plain ones
// copy scattered rows in a quarter less time.
bool streams_rows_slowly();

// Fetches into the second-level cache, which can have about twice as many misses in flight as the
// first. That number is what bounds random reads.
inline void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

// How many cache lines ahead of their use to prefetch: enough to keep that queue full.
inline constexpr uint64_t kPrefetchDistance = 128;

// Writes past the cache. A slot is read next by another process, much later, so caching it would
// only evict the graph, and would cost a read of each line before it is written.
inline void stream_store(int64_t* address, int64_t value) {
#if defined(__x86_64__)
  _mm_stream_si64(reinterpret_cast<long long*>(address), value);
#else
  *address = value;
#endif
}

// Orders streamed stores before all later ones.
inline void stream_fence() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

}  // namespace graphfeed
