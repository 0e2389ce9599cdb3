#include "graphfeed/common/simd.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

SimdLevel requested_level() {
  const char* setting = std::getenv("GRAPHFEED_SIMD");
  const std::string_view name = setting ? setting : "";
  if (name.empty() || name == "avx512") return SimdLevel::kAvx512;
  if (name == "avx2") return SimdLevel::kAvx2;
  if (name == "baseline") return SimdLevel::kBaseline;
  refuse(R"(GRAPHFEED_SIMD is {} (valid: "baseline", "avx2", "avx512"))", quote(name));
}

}  // namespace

SimdLevel best_simd_level() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
    return SimdLevel::kBaseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? SimdLevel::kAvx512 : SimdLevel::kAvx2;
#else
  return SimdLevel::kBaseline;
#endif
}

SimdLevel simd_level() {
  static const SimdLevel kLevel = std::min(best_simd_level(), requested_level());
  return kLevel;
}

bool streams_rows_slowly() {
#if defined(__x86_64__)
  return __builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") ||
         __builtin_cpu_is("cooperlake");
#else
  return false;
#endif
}

}  // namespace graphfeed
