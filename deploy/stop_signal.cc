#include "graphfeed/deploy/stop_signal.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace graphfeed {
namespace {

std::atomic<int> first_signal{0};
std::atomic<unsigned> patience_s{0};

}  // namespace

void note_stop_signal(int signal) {
  int none = 0;
  if (first_signal.compare_exchange_strong(none, signal)) alarm(patience_s);
}

void catch_stop_signals(std::chrono::milliseconds patience) {
  patience_s = std::chrono::ceil<std::chrono::seconds>(patience).count();
  std::signal(SIGALRM, [](int) { _exit(128 + first_signal); });
  struct sigaction note{};
  note.sa_flags = SA_RESTART;
  note.sa_handler = [](int signal) {
    if (signal == SIGINT && first_signal == SIGINT) _exit(128 + SIGINT);
    note_stop_signal(signal);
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
