#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// The server's main thread. Only this thread touches loaders, slots and samplers, so they need no
// locks.
class EventLoop {
 public:
  using Task = std::function<void()>;
  // Watching ends when this is dropped, which its own callback may do.
  using Watch = std::shared_ptr<void>;

  EventLoop();
  ~EventLoop();

  // These two are thread-safe.
  void post(Task task);
  void stop();

  // Calls `on_readable` for as long as the descriptor is readable. The descriptor must outlive the
  // watch.
  [[nodiscard]] Watch watch(const UniqueFd& descriptor, Task on_readable);

  // Calls `task` for ever, with at least `period` between calls. Missed calls are not made up for.
  void repeat(std::chrono::milliseconds period, Task task);

  // Returns after stop(), SIGINT or SIGTERM.
  void run();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace graphfeed
