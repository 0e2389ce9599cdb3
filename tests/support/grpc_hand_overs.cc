// Linked only under ThreadSanitizer. These wrap the functions by which gRPC's C++ layer gives its
// core a callback to run later on another thread, and tell the sanitizer about that ordering. They
// add no ordering between a read's callback and a write's, or between calls, so races there are
// still detected.

#include <absl/synchronization/mutex.h>
#include <dlfcn.h>
#include <grpc/grpc.h>
#include <grpc/impl/call.h>

#include <memory>

#include "graphfeed/proto/rpc/hand_over.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
// NOLINTEND(readability-identifier-naming)

namespace {

using graphfeed::rpc::hand_over;
using graphfeed::rpc::take_over;

// gRPC's own function of that name.
template <auto* kFunction>
auto* original() {
  static auto* const kOriginal = [] {
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(kFunction), &own);
    return reinterpret_cast<decltype(kFunction)>(dlsym(RTLD_NEXT, own.dli_sname));
  }();
  return kOriginal;
}

template <typename Parcel>
Parcel* wrap(Parcel contents) {
  auto* parcel = new Parcel(std::move(contents));
  hand_over(parcel);
  return parcel;
}

template <typename Parcel>
std::unique_ptr<Parcel> unwrap(void* parcel) {
  take_over(parcel);
  return std::unique_ptr<Parcel>(static_cast<Parcel*>(parcel));
}

}  // namespace

// Graphfeed uses only the callback API, in which every tag is a functor.
[[gnu::visibility("default")]] grpc_call_error grpc_call_start_batch(grpc_call* call,
                                                                     const grpc_op* ops,
                                                                     size_t nops, void* tag,
                                                                     void* reserved) {
  using Functor = grpc_completion_queue_functor;
  struct Tag {
    Functor outer;
    Functor* inner;
  };
  const auto run = [](Functor* outer, int ok) {
    Functor* inner = unwrap<Tag>(outer)->inner;
    inner->functor_run(inner, ok);
  };
  auto* inner = static_cast<Functor*>(tag);
  hand_over(call);
  return original<grpc_call_start_batch>()(call, ops, nops,
                                           wrap(Tag{{run, inner->inlineable}, inner}), reserved);
}

// It runs OnCancel and OnDone, which come after the batches that the call has started.
[[gnu::visibility("default")]] void grpc_call_run_in_event_engine(const grpc_call* call,
                                                                  absl::AnyInvocable<void()> cb) {
  using Callback = absl::AnyInvocable<void()>;
  take_over(call);
  original<grpc_call_run_in_event_engine>()(
      call, [parcel = wrap(std::move(cb))] { (*unwrap<Callback>(parcel))(); });
}

[[gnu::visibility("default")]] grpc_slice grpc_slice_new_with_user_data(void* p, size_t len,
                                                                        void (*destroy)(void*),
                                                                        void* user_data) {
  using Owner = std::pair<void (*)(void*), void*>;
  const auto run = [](void* parcel) {
    const auto owner = unwrap<Owner>(parcel);
    owner->first(owner->second);
  };
  return original<grpc_slice_new_with_user_data>()(p, len, run, wrap(Owner(destroy, user_data)));
}

// Messages of several calls may share one block, which gRPC frees by a reference count.
[[gnu::visibility("default")]] void grpc_slice_unref(grpc_slice s) {
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  original<grpc_slice_unref>()(s);
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

// Under ThreadSanitizer Abseil's headers call this, and its released library does not have it.
void absl::Mutex::Dtor() {}
