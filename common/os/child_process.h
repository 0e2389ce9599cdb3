#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/os/message_socket.h"

namespace graphfeed {

// The descriptor on which a child finds its end of the socket to its parent.
inline constexpr int kParentSocketFd = 3;

struct SpawnOptions {
  // On top of this process's own.
  std::map<std::string, std::string> environment;
  // By default the child has no input, and shares this process's output.
  UniqueFd input;
  UniqueFd output;
  UniqueFd errors;
};

struct Ending {
  // As a shell gives it: 128 plus the signal, if there was one.
  int status() const;
  // Such as "exited with status 7".
  std::string text() const;

  int wait_status = 0;
};

// A spawned process and a socket to it. It has a session of its own, so a terminal's Ctrl-C goes
// to the parent alone; Graphfeed's own programs exit when the socket closes.
class ChildProcess {
 public:
  // The first word is the program's path, or its name on PATH.
  explicit ChildProcess(const std::vector<std::string>& command, const SpawnOptions& options = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { stop({}); }

  pid_t pid() const { return pid_; }
  const MessageSocket& socket() const { return socket_; }

  bool has_exited() const noexcept;
  // By a signal such as SIGSTOP.
  bool is_stopped() const noexcept;
  // Sends SIGKILL, and does not wait.
  void kill() const noexcept;
  // Closes this end of the socket for writing.
  void ask_to_stop() const noexcept;
  // Asks, gives the child `grace` to exit, kills its process group and reaps it. In a forked copy
  // of the parent it leaves the child alone.
  Ending stop(std::chrono::milliseconds grace) noexcept;

 private:
  pid_t parent_;
  pid_t pid_ = -1;
  MessageSocket socket_;
  std::optional<Ending> ending_;
};

// A descriptor that turns readable when the process exits. Empty where the kernel has none.
UniqueFd watch_process(pid_t pid) noexcept;

}  // namespace graphfeed
