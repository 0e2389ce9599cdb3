#include "graphfeed/server/services/blocking_calls.h"

#include <thread>

namespace graphfeed {
namespace {

// A coordinator has one for each rank that waits.
constexpr uint32_t kMostThreads = 8192;

}  // namespace

void BlockingCalls::run(std::function<void()> task, std::function<void(const Error&)> on_error) {
  const auto attempt = [on_error = std::move(on_error)](const std::function<void()>& action) {
    try {
      action();
    } catch (const std::exception& exception) {
      on_error(as_error(exception));
    }
  };
  loop_.post([this, attempt, task = std::move(task)] {
    attempt([&] {
      const std::shared_ptr<void> counted(this, [this](void*) { --threads_; });
      if (++threads_ > kMostThreads)
        fail(ErrorCode::kResourceExhausted, "the server has {} calls on tables open", kMostThreads);
      std::thread([counted, attempt, task] { attempt(task); }).detach();
    });
  });
}

}  // namespace graphfeed
