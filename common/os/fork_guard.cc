#include "graphfeed/common/os/fork_guard.h"

#include <pthread.h>
#include <sys/mman.h>

#include <mutex>
#include <set>
#include <tuple>
#include <utility>

namespace graphfeed {
namespace {

struct Guards {
  std::mutex mutex;  // Held across a fork, so that the child's is in a known state.
  std::set<ForkGuard*> watching;
};

// Never destroyed, since tensors may outlive static objects.
Guards& guards() {
  static Guards& all = *new Guards;
  return all;
}

void unlock_guards() { guards().mutex.unlock(); }

}  // namespace

void ForkGuard::watch(std::span<std::byte> memory, const UniqueFd& file) {
  [[maybe_unused]] static const int kOnce =
      pthread_atfork(make_all_private, unlock_guards, unlock_guards);
  const std::lock_guard lock(guards().mutex);
  is_watching_ = true;
  memory_ = memory;
  file_ = file.get();
  guards().watching.insert(this);
}

bool ForkGuard::release() {
  if (std::exchange(is_watching_, false)) {
    const std::lock_guard lock(guards().mutex);
    guards().watching.erase(this);
  }
  return is_shared_;
}

void ForkGuard::make_all_private() {
  guards().mutex.lock();
  for (ForkGuard* guard : std::exchange(guards().watching, {})) {
    guard->is_shared_ = false;
    // Without a reservation, only the process's limit on mappings could refuse this.
    std::ignore = mmap(guard->memory_.data(), guard->memory_.size(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, guard->file_, 0);
  }
}

}  // namespace graphfeed
