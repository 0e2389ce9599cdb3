#pragma once

#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// Reading a mapped file that has been cut short, or whose disk has failed, raises SIGBUS. While
// this lives, such a read gives zeroes, and check() throws from then on. Call it before handing on
// anything that was read. A process may have one. Thread-safe.
class TruncationGuard {
 public:
  explicit TruncationGuard(const PartitionBook& book);
  TruncationGuard(const TruncationGuard&) = delete;
  TruncationGuard& operator=(const TruncationGuard&) = delete;
  ~TruncationGuard();

  void check() const;

  // Checks after the action, even if it throws: the zeroes may be what made it.
  template <typename Action>
  void checked(Action action) const {
    try {
      action();
    } catch (const Error&) {
      check();
      throw;
    }
    check();
  }

 private:
  // A cut within a page raises nothing: the rest of that page just turns to zeroes. So each file's
  // last page is watched, at its last byte that is not zero.
  struct Sentinel {
    const std::string* file;
    const volatile std::byte* place;
    std::byte value;
  };

  const PartitionBook& book_;
  std::vector<Sentinel> sentinels_;
};

}  // namespace graphfeed
