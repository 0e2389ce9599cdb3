#include "graphfeed/partition_book/truncation_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace graphfeed {
namespace {

std::atomic<const PartitionBook*> guarded_book;
std::atomic<const std::string*> lost_file;

void on_bus_error(int, siginfo_t* info, void*) {
  const auto* address = static_cast<const std::byte*>(info->si_addr);
  for (const auto& [file, mapping] : guarded_book.load()->files()) {
    if (address < mapping.data() || address >= mapping.data() + mapping.size()) continue;
    lost_file = &file;
    const uint64_t kept = (address - mapping.data()) / getpagesize() * getpagesize();
    if (mmap(mapping.data() + kept, mapping.size() - kept, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
      return;
  }
  std::signal(SIGBUS, SIG_DFL);
  std::raise(SIGBUS);
}

}  // namespace

TruncationGuard::TruncationGuard(const PartitionBook& book) : book_(book) {
  guarded_book = &book;
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = on_bus_error;
  sigaction(SIGBUS, &action, nullptr);

  for (const auto& [file, mapping] : book.files()) {
    if (mapping.size() == 0) continue;
    uint64_t last = mapping.size() - 1;
    while (last % getpagesize() != 0 && mapping.data()[last] == std::byte{0}) --last;
    sentinels_.push_back({&file, mapping.data() + last, mapping.data()[last]});
  }
}

TruncationGuard::~TruncationGuard() {
  std::signal(SIGBUS, SIG_DFL);
  lost_file = nullptr;
}

void TruncationGuard::check() const {
  for (const Sentinel& sentinel : sentinels_) {
    if (*sentinel.place != sentinel.value) lost_file = sentinel.file;
  }
  if (const std::string* file = lost_file) {
    book_.fail_damaged(
        *file, "it was cut short, changed or lost while in use; restore it and restart the server");
  }
}

}  // namespace graphfeed
