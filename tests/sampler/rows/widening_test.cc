#include "graphfeed/sampler/rows/widening.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/os/mapping.h"
#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

Quantization arbitrary_table(uint32_t bits, uint64_t width) {
  Quantization quantization{bits, std::vector<float>(Quantization::kParts * width)};
  for (size_t i = 0; i < quantization.table.size(); ++i)
    quantization.table[i] = static_cast<float>(static_cast<int32_t>(derive(width, i))) / 1e7F;
  return quantization;
}

std::vector<std::byte> widened_plainly(RowAddresses rows, const Quantization& quantization) {
  std::vector<float> values;
  for (const std::byte* row : rows) {
    for (uint64_t column = 0; column < quantization.width(); ++column)
      values.push_back(quantization.value(quantization.code(row, column), column));
  }
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

TEST(Widening, EveryPathGivesTheSameBitsAtEveryWidthAndTouchesNothingElse) {
  constexpr uint64_t kGuard = 64 * kKiB;
  constexpr std::byte kUntouched{0xaa};
  const Mapping memory = Mapping::anonymous(3 * kGuard);
  const auto source = memory.bytes().subspan(kGuard, kGuard);
  // Half of the codes are the first or the last.
  for (size_t i = 0; i < source.size(); ++i) {
    const uint64_t random = derive(0, i);
    source[i] = static_cast<std::byte>(random % 2 ? random >> 8 : (random >> 8 & 1) * 255);
  }
  ASSERT_EQ(mprotect(memory.data(), kGuard, PROT_NONE), 0);
  ASSERT_EQ(mprotect(memory.data() + 2 * kGuard, kGuard, PROT_NONE), 0);
  const Mapping out = Mapping::anonymous(4 * kMiB);

  for (const uint32_t bits : {8, 4}) {
    for (uint64_t width = 0; width < 10'000; width += width < 400 ? 1 : 3001) {
      const Quantization quantization = arbitrary_table(bits, width);
      for (const size_t count : {0, 1, 3, 67}) {
        // The first and last rows of the source border on the guards.
        std::vector<const std::byte*> rows(count);
        for (size_t i = 0; i < count; ++i)
          rows[i] = source.data() + (i % 3) * (source.size() - quantization.row_bytes()) / 2;
        std::vector<std::byte> expected = widened_plainly(rows, quantization);
        expected.resize(expected.size() + 2 * kCacheLine, kUntouched);
        for (int level = 0; level <= static_cast<int>(best_simd_level()); ++level) {
          for (const bool stream : {false, true}) {
            std::fill_n(out.data(), expected.size(), kUntouched);
            widen_rows(rows, quantization, out.data(), stream, static_cast<SimdLevel>(level));
            stream_fence();
            ASSERT_TRUE(std::ranges::equal(expected, out.bytes().first(expected.size())))
                << count << " rows of " << width << " codes of " << bits << " bits at level "
                << level << (stream ? ", streamed" : "");
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace graphfeed
