#pragma once

#include <cstdint>

// Counter-based randomness: a value is a pure function of a key and a counter, so any process can
// compute any draw. Changing anything here changes every user's batches.
namespace graphfeed {

inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

// SplitMix64's output function (Steele, Lea and Flood, 2014), a bijection.
constexpr uint64_t mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// Output number `counter` of the SplitMix64 generator seeded with `key`. It serves both as a
// random value and as a key for a narrower purpose.
constexpr uint64_t derive(uint64_t key, uint64_t counter) {
  return mix(key + (counter + 1) * kGoldenGamma);
}

// A value below `bound`, with a bias under bound / 2^64.
constexpr uint64_t reduce(uint64_t random, uint64_t bound) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(random) * bound >> 64);
}

// A keyed shuffle of 0 to size - 1 that needs no memory: a Feistel network over the next power of
// four, applied again until the value is in range.
class Permutation {
 public:
  Permutation(uint64_t size, uint64_t key) : size_(size), key_(key) {
    while (half_bits_ < 32 && uint64_t{1} << 2 * half_bits_ < size) ++half_bits_;
  }

  uint64_t operator()(uint64_t position) const {
    const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
    do {
      for (uint64_t round = 0; round < kRounds; ++round) {
        const uint64_t low = position & mask;
        const uint64_t noise = derive(key_, low * kRounds + round) & mask;
        position = low << half_bits_ | ((position >> half_bits_) ^ noise);
      }
    } while (position >= size_);
    return position;
  }

 private:
  // With narrower halves or fewer rounds, the shuffle of a few items is measurably biased.
  static constexpr uint64_t kRounds = 8;
  int half_bits_ = 3;
  uint64_t size_;
  uint64_t key_;
};

}  // namespace graphfeed
