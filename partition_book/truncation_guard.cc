#include "graphfeed/partition_book/truncation_guard.h"

#include <sys/mman.h>
#include <unistd.h>

namespace graphfeed {
namespace {

std::atomic<const TruncationGuard*> innermost_guard;

}  // namespace

void TruncationGuard::on_bus_error(int, siginfo_t* info, void*) {
  for (const TruncationGuard* guard = innermost_guard; guard; guard = guard->outer_) {
    if (guard->put_zeroes_from(static_cast<const std::byte*>(info->si_addr))) return;
  }
  std::signal(SIGBUS, SIG_DFL);
  std::raise(SIGBUS);
}

bool TruncationGuard::put_zeroes_from(const std::byte* address) const {
  for (const auto& [file, mapping] : book_.files()) {
    if (address < mapping.data() || address >= mapping.data() + mapping.size()) continue;
    lost_file_ = &file;
    const uint64_t kept = (address - mapping.data()) / getpagesize() * getpagesize();
    return mmap(mapping.data() + kept, mapping.size() - kept, PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

TruncationGuard::TruncationGuard(const PartitionBook& book) : book_(book), outer_(innermost_guard) {
  innermost_guard = this;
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
  if (!outer_) std::signal(SIGBUS, SIG_DFL);
  innermost_guard = outer_;
}

void TruncationGuard::check() const {
  for (const Sentinel& sentinel : sentinels_) {
    if (*sentinel.place != sentinel.value) lost_file_ = sentinel.file;
  }
  if (const std::string* file = lost_file_) {
    book_.fail_damaged(
        *file, "it was cut short, changed or lost while in use; restore it and restart the server");
  }
}

}  // namespace graphfeed
