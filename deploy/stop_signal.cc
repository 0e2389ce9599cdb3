#include "graphfeed/deploy/stop_signal.h"

#include <atomic>
#include <csignal>

namespace graphfeed {
namespace {

std::atomic<int> first_signal{0};

}  // namespace

void catch_stop_signals() {
  struct sigaction note{};
  note.sa_flags = SA_RESTART;
  note.sa_handler = [](int signal) {
    int none = 0;
    first_signal.compare_exchange_strong(none, signal);
  };
  sigaction(SIGINT, &note, nullptr);
  sigaction(SIGTERM, &note, nullptr);
  // Under nohup, a hang-up must stay ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &note, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
}

int stop_signal() { return first_signal; }

}  // namespace graphfeed
