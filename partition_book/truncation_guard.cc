#include "graphfeed/partition_book/truncation_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <mutex>
#include <thread>

namespace graphfeed {
namespace {

// The signal handler cannot take a lock, so a guard that leaves the list waits for running
// handlers.
std::mutex changing_list;
std::atomic<TruncationGuard*> first_guard;
std::atomic<int> running_handlers;

}  // namespace

void TruncationGuard::on_bus_error(int, siginfo_t* info, void*) {
  ++running_handlers;
  const TruncationGuard* guard = first_guard;
  while (guard && !guard->put_zeroes_from(static_cast<const std::byte*>(info->si_addr)))
    guard = guard->next_;
  --running_handlers;
  if (guard) return;
  std::signal(SIGBUS, SIG_DFL);
  std::raise(SIGBUS);
}

bool TruncationGuard::put_zeroes_from(const std::byte* address) const {
  for (const auto& [file, mapping] : book_.arrays().regions()) {
    if (address < mapping.data() || address >= mapping.data() + mapping.size()) continue;
    lost_file_ = &file;
    const uint64_t kept = (address - mapping.data()) / getpagesize() * getpagesize();
    return mmap(mapping.data() + kept, mapping.size() - kept, PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

TruncationGuard::TruncationGuard(const PartitionBook& book) : book_(book) {
  {
    const std::lock_guard lock(changing_list);
    next_ = first_guard.load();
    first_guard = this;
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = on_bus_error;
    sigaction(SIGBUS, &action, nullptr);
  }

  for (const auto& [file, mapping] : book.arrays().regions()) {
    if (mapping.size() == 0) continue;
    uint64_t last = mapping.size() - 1;
    while (last % getpagesize() != 0 && mapping.data()[last] == std::byte{0}) --last;
    sentinels_.push_back({&file, mapping.data() + last, mapping.data()[last]});
  }
}

TruncationGuard::~TruncationGuard() {
  const std::lock_guard lock(changing_list);
  std::atomic<TruncationGuard*>* link = &first_guard;
  while (*link != this) link = &link->load()->next_;
  *link = next_.load();
  if (!first_guard) std::signal(SIGBUS, SIG_DFL);
  while (running_handlers > 0) std::this_thread::yield();
}

void TruncationGuard::check() const {
  for (const Sentinel& sentinel : sentinels_) {
    if (*sentinel.place != sentinel.value) lost_file_ = sentinel.file;
  }
  if (const std::string* file = lost_file_) {
    book_.arrays().fail_damaged_file(
        *file, "it was cut short, changed or lost while in use; restore it and restart the server");
  }
}

}  // namespace graphfeed
