#pragma once

#include <atomic>
#include <csignal>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// Turns a failed read of a book's mapped files into an error. Reading a file that has been
// truncated, or whose disk has failed, raises SIGBUS. While the guard lives, such a read gives
// zeroes instead, and check() throws from then on. Call check() before passing on anything that was
// read. Any thread may read and check.
class TruncationGuard {
 public:
  explicit TruncationGuard(const PartitionBook& book);
  TruncationGuard(const TruncationGuard&) = delete;
  TruncationGuard& operator=(const TruncationGuard&) = delete;
  ~TruncationGuard();

  void check() const;

  // Runs the action and then check(), even if the action throws: the zeroes may have caused its
  // error.
  template <typename Action>
  void checked(const Action& action) const {
    try {
      action();
    } catch (const Error&) {
      check();
      throw;
    }
    check();
  }

 private:
  // A truncation within a page raises no signal: the rest of the page just becomes zeroes. So the
  // guard watches the last non-zero byte of each file's last page.
  struct Sentinel {
    const std::string* file;
    const volatile std::byte* place;
    std::byte value;
  };

  static void on_bus_error(int signal, siginfo_t* info, void* context);
  // False for an address that is in none of the book's files.
  bool put_zeroes_from(const std::byte* address) const;

  const PartitionBook& book_;
  std::atomic<TruncationGuard*> next_ = nullptr;  // In the process's list of guards.
  mutable std::atomic<const std::string*> lost_file_ = nullptr;
  std::vector<Sentinel> sentinels_;
};

struct GuardedBook {
  GuardedBook(const std::string& folder, const std::optional<std::vector<uint32_t>>& held,
              std::optional<uint64_t> version)
      : book(folder, held, version) {}

  const PartitionBook book;
  const TruncationGuard guard{book};
};

}  // namespace graphfeed
