#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/common/interrupt.h"
#include "graphfeed/common/open_options.h"
#include "graphfeed/common/os/child_process.h"
#include "graphfeed/proto/control.pb.h"
#include "graphfeed/proto/rpc/address.h"

namespace graphfeed {

// A server that ends with this process, and that is started again on the same port if it dies.
class SupervisedServer {
 public:
  struct Setup {
    std::string folder;
    Address listen;
    // Of these, `servers` counts all that share the partitions, and `position` is this one's.
    OpenOptions options;
    uint32_t position = 0;
    std::vector<std::string> more_arguments;
    std::function<SpawnOptions()> spawn_options;
    std::function<void(const std::string&)> log;
  };

  // Returns before the server is up.
  explicit SupervisedServer(Setup setup);

  // With the port that the kernel chose. Throws the reason if the server cannot start.
  const Address& wait_until_up(const InterruptCheck& check);
  // It answers few calls until then.
  void introduce(const v1::ServerPeers& peers);

  // Call it every few milliseconds from then on. It does not block. Throws, from the first death
  // past the limit on restarts.
  void tend();
  bool is_lost() const { return failure_.has_value(); }
  void stop(std::chrono::milliseconds grace) {
    if (process_) process_->stop(grace);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void start();
  void finish_restart();
  void kill_if_hung();
  void note_death();

  Setup setup_;
  std::string program_;
  v1::ServerPeers introduction_;
  UniqueFd ledger_;  // Where the server lists its tables, for those that follow it.
  std::optional<ChildProcess> process_;
  std::optional<Clock::time_point> starting_since_;
  std::optional<Clock::time_point> stopped_since_;
  std::optional<Clock::time_point> restart_at_;
  std::optional<std::string> cause_;  // Where it says more than the exit status would.
  std::optional<Error> failure_;
};

}  // namespace graphfeed
