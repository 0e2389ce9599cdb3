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
  // Added to this process's environment.
  std::map<std::string, std::string> environment;
  // By default the child has no input, and shares this process's output.
  UniqueFd input;
  UniqueFd output;
  UniqueFd errors;
};

// How a child process ended.
struct Ending {
  // The status as a shell reports it: 128 plus the signal, if a signal ended the process.
  int status() const;
  // Such as "exited with status 7".
  std::string text() const;

  int wait_status = 0;
};

// A spawned process and a socket to it. The child runs in a separate session, so a terminal's
// Ctrl-C reaches only the parent. Graphfeed's programs exit when the socket closes.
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
  // Whether a signal such as SIGSTOP has suspended the child.
  bool is_stopped() const noexcept;
  // Sends SIGKILL, and does not wait.
  void kill() const noexcept;
  // Closes this end of the socket for writing.
  void ask_to_stop() const noexcept;
  // Asks the child to stop, blocks for up to `grace` until it exits, then kills its process group
  // and reaps it. Does nothing in a forked copy of the parent.
  Ending stop(std::chrono::milliseconds grace) noexcept;

 private:
  pid_t parent_;
  pid_t pid_ = -1;
  MessageSocket socket_;
  std::optional<Ending> ending_;
};

// A descriptor that becomes readable when the process exits. Empty if the kernel lacks pidfds.
UniqueFd watch_process(pid_t pid) noexcept;

}  // namespace graphfeed
