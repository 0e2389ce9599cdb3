#pragma once

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define GRAPHFEED_THREAD_SANITIZER
#endif
#endif

// Tells ThreadSanitizer of an ordering that gRPC enforces with locks that it cannot see. A thread's
// work before hand_over() happens before another's work after take_over() of the same address. In
// other builds both do nothing.
namespace graphfeed::rpc {

inline void hand_over([[maybe_unused]] const void* address) {
#ifdef GRAPHFEED_THREAD_SANITIZER
  __tsan_release(const_cast<void*>(address));
#endif
}

inline void take_over([[maybe_unused]] const void* address) {
#ifdef GRAPHFEED_THREAD_SANITIZER
  __tsan_acquire(const_cast<void*>(address));
#endif
}

// Calls hand_over() at the end of its scope.
struct HandOverAtEnd {
  ~HandOverAtEnd() { hand_over(address); }

  const void* address;
};

}  // namespace graphfeed::rpc
