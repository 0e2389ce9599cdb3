#include "graphfeed/sampler/rows/row_copy.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/os/mapping.h"
#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

TEST(RowCopy, EveryPathCopiesEverySizeAndTouchesNothingElse) {
  constexpr uint64_t kGuard = 64 * kKiB;
  constexpr std::byte kUntouched{0xaa};
  const Mapping memory = Mapping::anonymous(3 * kGuard);
  const auto source = memory.bytes().subspan(kGuard, kGuard);
  for (size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(mix(i));
  ASSERT_EQ(mprotect(memory.data(), kGuard, PROT_NONE), 0);
  ASSERT_EQ(mprotect(memory.data() + 2 * kGuard, kGuard, PROT_NONE), 0);
  const Mapping out = Mapping::anonymous(kMiB);

  constexpr int kThroughCache = -1;
  for (int level = kThroughCache; level <= static_cast<int>(best_simd_level()); ++level) {
    for (uint64_t row_bytes = 0; row_bytes < 10'000; row_bytes += row_bytes < 270 ? 1 : 3001) {
      for (const size_t count : {0, 1, 2, 67}) {
        // The first and last rows of the source border on the guards.
        std::vector<const std::byte*> rows;
        std::vector<std::byte> expected;
        for (size_t i = 0; i < count; ++i) {
          rows.push_back(source.data() + (i % 3) * (source.size() - row_bytes) / 2);
          expected.insert(expected.end(), rows.back(), rows.back() + row_bytes);
        }
        expected.resize(expected.size() + 2 * kCacheLine, kUntouched);
        std::fill_n(out.data(), expected.size(), kUntouched);
        level == kThroughCache
            ? copy_rows(rows, row_bytes, out.data())
            : stream_rows(rows, row_bytes, out.data(), static_cast<SimdLevel>(level));
        stream_fence();
        ASSERT_TRUE(std::ranges::equal(expected, out.bytes().first(expected.size())))
            << count << " rows of " << row_bytes << " bytes at level " << level;
      }
    }
  }
}

}  // namespace
}  // namespace graphfeed
