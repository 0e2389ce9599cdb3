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

// Runs a server as a child process that ends with this one, and restarts it on the same port if it
// dies.
class SupervisedServer {
 public:
  struct Setup {
    std::string folder;
    Address listen;
    // `options.servers` servers share the partitions, and this server is number `position`.
    OpenOptions options;
    uint32_t position = 0;
    std::vector<std::string> more_arguments;
    std::function<SpawnOptions()> spawn_options;
    std::function<void(const std::string&)> log;
  };

  // Returns before the server is up.
  explicit SupervisedServer(Setup setup);

  // Blocks, and returns the address with the port that the kernel chose. Throws if the server
  // cannot start.
  const Address& wait_until_up(const InterruptCheck& check);
  // Tells the server who its peers are. Until then it answers few calls.
  void introduce(const v1::ServerPeers& peers);

  // Restarts a dead server and kills a hung one. Call it every few milliseconds after introduce().
  // It does not block. Once the server dies with no restarts left, every call throws.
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
  // The server lists its tables here, so that after a restart it knows which are lost.
  UniqueFd ledger_;
  std::optional<ChildProcess> process_;
  std::optional<Clock::time_point> starting_since_;
  std::optional<Clock::time_point> stopped_since_;
  std::optional<Clock::time_point> restart_at_;
  std::optional<std::string> cause_;  // Why the server died, if more is known than its exit status.
  std::optional<Error> failure_;
};

}  // namespace graphfeed
