#pragma once

#include <cstddef>
#include <cstdint>

#include "graphfeed/common/arithmetic.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#define GRAPHFEED_AVX2 __attribute__((target("avx2,bmi2")))
#define GRAPHFEED_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi2")))
#endif

namespace graphfeed {

// The vector instructions that kernels may use. Every level gives identical results.
enum class SimdLevel { kBaseline, kAvx2, kAvx512 };

SimdLevel best_simd_level();

// The best level, or a lower one if GRAPHFEED_SIMD is "baseline" or "avx2".
SimdLevel simd_level();

// True on Skylake, Cascade Lake and Cooper Lake servers, where streaming stores are slow. Ordinary
// stores with prefetching copy scattered rows there in a quarter less time.
bool streams_rows_slowly();

// Prefetches into the L2 cache, which can have about twice as many misses in flight as L1. That
// number limits the rate of random reads.
inline void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

// Every cache line that the bytes touch. `size` is positive.
[[gnu::always_inline]] inline void prefetch_bytes(const std::byte* start, uint64_t size) {
  for (uint64_t offset = 0; offset < size; offset += kCacheLine) prefetch(start + offset);
  prefetch(start + size - 1);
}

// How many cache lines ahead to prefetch: enough to keep the most misses in flight.
inline constexpr uint64_t kPrefetchDistance = 128;

// A streaming store, which bypasses the CPU cache. A slot is next read much later by another
// process, so caching it would only evict the graph, and would cost a read of each line before it
// is written.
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
