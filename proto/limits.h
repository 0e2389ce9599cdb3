#pragma once

#include <cstdint>

// docs/reference/limits.md lists every limit.
namespace graphfeed {

// Enough for 130 million IDs. Larger sets of seeds must be given as a mask.
inline constexpr int kMaxRequestBytes = 1 << 30;
inline constexpr int64_t kMaxLoadersPerClient = 512;
// The default prefetch is the number of samplers plus one, and must not exceed kMaxPrefetch.
inline constexpr uint32_t kMaxSamplers = 255;
inline constexpr int64_t kMaxNegatives = 1 << 24;
inline constexpr int64_t kMaxWorldSize = 1 << 20;

}  // namespace graphfeed
