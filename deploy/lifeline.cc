#include "graphfeed/deploy/lifeline.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "graphfeed/deploy/line_pump.h"
#include "graphfeed/deploy/stop_signal.h"

namespace graphfeed {
namespace {

constexpr char kHeartbeat = '.';
constexpr char kInterrupt = '!';
constexpr std::chrono::seconds kHeartbeatPeriod{2};

void hold(const std::stop_token& stop, UniqueFd owned, std::string unsent) {
  const UniqueFd pipe = std::move(owned);
  fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  const auto send = [&] {
    unsent.erase(0, std::max<ssize_t>(write(pipe.get(), unsent.data(), unsent.size()), 0));
  };
  auto next_beat = std::chrono::steady_clock::now() + kHeartbeatPeriod;
  for (; !stop.stop_requested() && !stop_signal(); std::this_thread::sleep_for(kTick)) {
    if (unsent.empty() && std::chrono::steady_clock::now() > next_beat) {
      next_beat = std::chrono::steady_clock::now() + kHeartbeatPeriod;
      unsent = kHeartbeat;
    }
    if (!unsent.empty()) send();
  }
  if (stop_signal() != SIGINT) return;
  unsent += kInterrupt;
  send();
}

}  // namespace

Lifeline::Lifeline(UniqueFd pipe, std::string job)
    : thread_(hold, std::move(pipe), std::move(job)) {}

void watch_lifeline(std::chrono::milliseconds recovery_timeout) {
  std::thread([patience_ms = static_cast<int>(longest_silence(recovery_timeout).count())] {
    char byte = kHeartbeat;
    pollfd input{STDIN_FILENO, POLLIN, 0};
    while (byte != kInterrupt && TEMP_FAILURE_RETRY(poll(&input, 1, patience_ms)) > 0 &&
           read(STDIN_FILENO, &byte, 1) == 1) {
    }
    note_stop_signal(byte == kInterrupt ? SIGINT : SIGHUP);
  }).detach();
}

}  // namespace graphfeed
