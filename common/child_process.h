#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "graphfeed/common/message_socket.h"

namespace graphfeed {

// The descriptor on which a child finds its end of the socket to its parent.
inline constexpr int kParentSocketFd = 3;

// A spawned process and a socket to it. It has a session of its own, so a terminal's Ctrl-C goes
// to the parent alone; it is expected to exit when the socket closes.
class ChildProcess {
 public:
  // The first word is the program's path.
  explicit ChildProcess(const std::vector<std::string>& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  const MessageSocket& socket() const { return socket_; }

  // Closes the socket, gives the child `grace` to exit, kills it if need be and reaps it.
  // Returns how it ended, such as "was killed by SIGKILL". In a forked copy of the parent it
  // leaves the child alone.
  std::string stop(std::chrono::milliseconds grace);

 private:
  pid_t parent_;
  pid_t pid_ = -1;
  MessageSocket socket_;
  std::string ending_;
};

// A descriptor that turns readable when the process exits. Empty where the kernel has none.
UniqueFd watch_process(pid_t pid);

// The path of one of Graphfeed's programs: beside the running code, in `bin` there, or on PATH.
std::string find_program(const std::string& name);

}  // namespace graphfeed
