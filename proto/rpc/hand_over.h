#pragma once

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define GRAPHFEED_THREAD_SANITIZER
#endif
#endif

// Tells ThreadSanitizer of an order that gRPC keeps with locks of its own, which it cannot see:
// what a thread does before hand_over() comes before what another does after take_over() of the
// same address. In other builds they do nothing.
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

// Hands over at the end of its scope.
struct HandOverAtEnd {
  ~HandOverAtEnd() { hand_over(address); }

  const void* address;
};

}  // namespace graphfeed::rpc
