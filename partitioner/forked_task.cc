#include "graphfeed/partitioner/forked_task.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/file.h"

namespace graphfeed {

int run_forked(const std::function<int()>& task, const InterruptCheck& check) {
  auto [reading, writing] = make_pipe();
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail_errno("cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Whether Ctrl-C ends the work is for the parent to decide.
    std::signal(SIGINT, SIG_IGN);
    _exit(getppid() == parent ? task() : 1);
  }
  writing = {};

  int status = 0;
  try {
    // The pipe closes as the child exits, which cuts the last wait short.
    pollfd exit{reading.get(), POLLIN, 0};
    while (waitpid(child, &status, WNOHANG) == 0) {
      poll(&exit, 1, kInterruptPeriod.count());
      check();
    }
  } catch (...) {
    kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    throw;
  }
  return status;
}

}  // namespace graphfeed
