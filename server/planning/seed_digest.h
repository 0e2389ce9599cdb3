#pragma once

#include <array>
#include <format>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graphfeed/partition_book/checksum.h"

namespace graphfeed {

// A fingerprint of lists of IDs or times, as text to store with a loader's options.
class SeedDigest {
 public:
  // `owner` is a node type or relation. Its words may come in several calls, and `total` counts
  // them all.
  template <typename Word>
  void add(uint64_t owner, uint64_t total, const std::vector<Word>& words) {
    static_assert(sizeof(Word) == sizeof(uint64_t));
    if (words.empty()) return;
    const std::array<uint64_t, 2> heading{owner, total};
    if (std::exchange(owner_, owner) != owner) checksum_.add(std::as_bytes(std::span(heading)));
    checksum_.add(std::as_bytes(std::span(words)));
    count_ += words.size();
  }

  // Empty if nothing was added.
  std::string text(const char* noun) const {
    return count_ == 0 ? ""
                       : std::format("{} {} with the hash {}", count_, noun, checksum_.to_hex());
  }

 private:
  Checksum checksum_;
  uint64_t count_ = 0;
  std::optional<uint64_t> owner_;
};

}  // namespace graphfeed
