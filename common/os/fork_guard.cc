#include "graphfeed/common/os/fork_guard.h"

#include <pthread.h>
#include <sys/mman.h>

#include <mutex>
#include <set>
#include <tuple>
#include <utility>

#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

struct Guards {
  std::mutex mutex;  // Held across a fork, so that the child's copy is in a known state.
  std::set<ForkGuard*> watching;
};

// Never destroyed, since tensors may outlive static objects.
Guards& guards() {
  static Guards& all = *new Guards;
  return all;
}

void unlock_guards() { guards().mutex.unlock(); }

}  // namespace

ForkGuard::ForkGuard(std::span<std::byte> memory, const UniqueFd& file)
    : memory_(memory),
      private_view_(mmap(nullptr, memory.size(), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_NORESERVE, file.get(), 0)) {
  if (private_view_ == MAP_FAILED) fail_errno("cannot map {} bytes", memory.size());
}

ForkGuard::~ForkGuard() {
  if (release()) munmap(private_view_, memory_.size());
}

void ForkGuard::watch() {
  [[maybe_unused]] static const int kOnce =
      pthread_atfork(make_all_private, unlock_guards, unlock_guards);
  const std::lock_guard lock(guards().mutex);
  is_watching_ = true;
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
    const size_t size = guard->memory_.size();
    // This cannot fail for lack of resources, as it replaces a mapping of the same size.
    std::ignore = mremap(guard->private_view_, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                         guard->memory_.data());
  }
}

}  // namespace graphfeed
