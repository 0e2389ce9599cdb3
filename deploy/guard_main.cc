// graphfeed-guard GRACE_MS COMMAND...
// Stands between a host and one trainer. It reports the trainer's wait status over the socket to
// its parent. When the trainer has ended, or that socket closes because the host is stopping or was
// killed, it ends every process that the trainer started, and no other. They get SIGTERM, or SIGINT
// if the host sent a message first, and SIGKILL after GRACE_MS.

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "graphfeed/common/os/child_process.h"

namespace graphfeed {
namespace {

using Clock = std::chrono::steady_clock;

class Guard {
 public:
  explicit Guard(char** command) {
    // Orphans, even those that left the process group, become children of the guard.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fcntl(kParentSocketFd, F_SETFD, FD_CLOEXEC);
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    sigemptyset(&signals);
    trainer_ = fork();
    if (trainer_ == 0) {
      sigprocmask(SIG_SETMASK, &signals, nullptr);
      execvp(command[0], command);
    }
    if (trainer_ <= 0) {
      std::fprintf(stderr, "cannot start %s: %s\n", command[0], std::strerror(errno));
      _exit(127);
    }
    sigaddset(&signals, SIGCHLD);
    child_events_ = UniqueFd(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  }

  // Returns the trainer's status, as a shell gives it.
  int run(std::chrono::milliseconds grace) {
    while (reap() && trainer_ != 0) {
      std::array<pollfd, 2> events{
          {{child_events_.get(), POLLIN, 0}, {kParentSocketFd, POLLIN, 0}}};
      if (poll(events.data(), events.size(), -1) > 0 && events[1].revents != 0) break;
    }
    const int signal = host_.wait_readable({}) && host_.receive() ? SIGINT : SIGTERM;
    kill(0, signal);
    kill(0, SIGCONT);
    if (!all_end_within(grace, SIGTERM) && !all_end_within(std::chrono::seconds(2), SIGKILL))
      kill(0, SIGKILL);
    return ending_.status();
  }

 private:
  // Returns whether any child is left.
  bool reap() {
    signalfd_siginfo ignored{};
    while (read(child_events_.get(), &ignored, sizeof(ignored)) > 0) {
    }
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
      if (child != trainer_) continue;
      trainer_ = 0;
      ending_ = {status};
      host_.send(std::to_string(status));
    }
    return child == 0;
  }

  bool all_end_within(std::chrono::milliseconds patience, int signal) {
    const auto deadline = Clock::now() + patience;
    while (reap()) {
      if (Clock::now() > deadline) return false;
      std::ifstream children("/proc/thread-self/children");
      for (pid_t child = 0; children >> child;) {
        // The process group has had its signal, and a second one could cut a clean-up short.
        if (signal == SIGKILL || getpgid(child) != getpid()) kill(child, signal);
      }
      pollfd event{child_events_.get(), POLLIN, 0};
      poll(&event, 1, 100);
    }
    return true;
  }

  MessageSocket host_{UniqueFd(kParentSocketFd)};
  pid_t trainer_ = 0;
  Ending ending_;
  UniqueFd child_events_;
};

}  // namespace
}  // namespace graphfeed

int main(int argc, char** argv) {
  // Signalling its process group is safe only if that group is the guard's own.
  if (argc < 3 || getsid(0) != getpid()) {
    std::fputs("graphfeed-guard is started by `graphfeed host`, not by hand\n", stderr);
    return 2;
  }
  try {
    const std::chrono::milliseconds grace(std::stoll(argv[1]));
    return graphfeed::Guard(argv + 2).run(grace);
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "graphfeed-guard: %s\n", exception.what());
    return 1;
  }
}
