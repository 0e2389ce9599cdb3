#pragma once

#include <boost/container_hash/hash.hpp>
#include <cstring>
#include <deque>
#include <span>
#include <string_view>

#include "graphfeed/common/simd.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// A hash table that numbers distinct strings in order of insertion. add() is not thread-safe.
//
// A look-up costs two dependent cache misses, for the slot and for the string, and a general map
// cannot overlap them. find_all() does, which makes it several times as fast on a large table.
class StringTable {
 public:
  static constexpr uint64_t kLongest = (1 << 24) - 1;
  static constexpr int64_t kAbsent = -1;

  // Its text follows it in memory.
  struct Entry {
    std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }

    uint64_t number : 40;
    uint64_t size : 24;
  };

  explicit StringTable(const Workspace& workspace) : workspace_(workspace), slots_(64) {}

  uint64_t count() const { return count_; }

  int64_t find(std::string_view string) const { return find(string, hash_of(string)); }

  void find_all(std::span<const std::string_view> strings, int64_t* numbers) const {
    constexpr size_t kAtOnce = 64;
    std::array<uint64_t, kAtOnce> hashes;
    for (size_t first = 0; first < strings.size(); first += kAtOnce) {
      const auto some = strings.subspan(first, std::min(kAtOnce, strings.size() - first));
      for (size_t i = 0; i < some.size(); ++i)
        prefetch(&slots_[home_of(hashes[i] = hash_of(some[i]))]);
      for (size_t i = 0; i < some.size(); ++i) {
        const Entry* entry = entry_in(slots_[next_candidate(home_of(hashes[i]), hashes[i])]);
        if (!entry) continue;
        prefetch(entry);
        prefetch(reinterpret_cast<const char*>(entry + 1) + some[i].size());
      }
      for (size_t i = 0; i < some.size(); ++i) numbers[first + i] = find(some[i], hashes[i]);
    }
  }

  // The string must be new, and no longer than kLongest.
  int64_t add(std::string_view string) {
    if (2 * count_ >= slots_.size()) grow();
    const uint64_t words = words_for(string.size());
    if (pages_.empty() || pages_.back().capacity() - pages_.back().size() < words) {
      const uint64_t bytes = pages_.size() < 2 ? 64 * kKiB : kHugePage;
      const uint64_t capacity = std::max(words, bytes / sizeof(Entry));
      workspace_.require(capacity * sizeof(Entry), kWhat);
      pages_.emplace_back().reserve(capacity);
    }
    LargeVector<Entry>& page = pages_.back();
    page.resize(page.size() + words);
    Entry& entry = page[page.size() - words] = {count_++, string.size()};
    std::memcpy(&entry + 1, string.data(), string.size());
    place(entry);
    return static_cast<int64_t>(entry.number);
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const LargeVector<Entry>& page : pages_) {
      for (size_t at = 0; at < page.size(); at += words_for(page[at].size)) visit(page[at]);
    }
  }

  // After this, only for_each() works.
  void free_slots() { slots_ = LargeVector<uint64_t>(); }

  static constexpr const char* kWhat = "the distinct strings";

 private:
  // A slot has an entry's address, and above it the highest bits of its hash.
  static constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;

  static uint64_t words_for(uint64_t bytes) { return 1 + divide_up(bytes, sizeof(Entry)); }
  static uint64_t hash_of(std::string_view string) {
    return boost::hash_range(string.data(), string.data() + string.size());
  }
  static const Entry* entry_in(uint64_t slot) {
    return reinterpret_cast<const Entry*>(slot & kAddressMask);  // NOLINT(*-no-int-to-ptr)
  }
  uint64_t home_of(uint64_t hash) const { return hash & (slots_.size() - 1); }

  // The first slot from `at` on that is empty or could have the string.
  uint64_t next_candidate(uint64_t at, uint64_t hash) const {
    while (slots_[at] != 0 && (slots_[at] ^ hash) > kAddressMask) at = home_of(at + 1);
    return at;
  }

  int64_t find(std::string_view string, uint64_t hash) const {
    for (uint64_t at = home_of(hash);; at = home_of(at + 1)) {
      const Entry* entry = entry_in(slots_[at = next_candidate(at, hash)]);
      if (!entry) return kAbsent;
      if (entry->text() == string) return static_cast<int64_t>(entry->number);
    }
  }

  void place(const Entry& entry) {
    const uint64_t hash = hash_of(entry.text());
    uint64_t at = home_of(hash);
    while (slots_[at] != 0) at = home_of(at + 1);
    slots_[at] = (hash & ~kAddressMask) | reinterpret_cast<uint64_t>(&entry);
  }

  void grow() {
    const uint64_t count = 2 * slots_.size();
    workspace_.require(count / 2 * sizeof(uint64_t), kWhat);
    free_slots();
    slots_.resize(count);
    for_each([&](const Entry& entry) { place(entry); });
  }

  const Workspace& workspace_;
  uint64_t count_ = 0;
  LargeVector<uint64_t> slots_;
  std::deque<LargeVector<Entry>> pages_;  // Pages never reallocate, so entries do not move.
};

}  // namespace graphfeed
