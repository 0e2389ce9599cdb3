#pragma once

#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "graphfeed/common/child_process.h"
#include "graphfeed/server/event_loop.h"
#include "graphfeed/server/loader_queue.h"

namespace graphfeed {

// The open loaders, by handle.
using Loaders = std::map<uint64_t, std::shared_ptr<LoaderQueue>>;

// Starts and watches the sampler processes, and hands them the loaders' work in turn.
// When one dies, every open loader fails with the cause. Used only on the event loop.
class SamplerPool {
 public:
  SamplerPool(EventLoop& loop, const Loaders& loaders, std::vector<std::string> command);

  // Starts samplers until there are `count`.
  void fill(size_t count);
  // Gives each idle sampler its next command, if there is one.
  void dispatch();
  void stop() { samplers_.clear(); }

 private:
  struct Task {
    std::shared_ptr<LoaderQueue> loader;  // Null while dropping loaders.
    std::optional<uint32_t> slot;         // Set while building.
  };
  struct Sampler {
    explicit Sampler(const std::vector<std::string>& command) : process(command) {}

    ChildProcess process;
    EventLoop::Watch watch;
    std::set<uint64_t> acknowledged;
    std::optional<Task> task;
  };

  void command(Sampler& sampler);
  std::shared_ptr<LoaderQueue> next_with_work() const;
  void on_readable(Sampler& sampler);
  void answer_growth(const Sampler& sampler, uint64_t needed_bytes) const;
  void end_task(Sampler& sampler, const v1::SamplerReport& report);
  void on_death(Sampler& sampler);

  EventLoop& loop_;
  const Loaders& loaders_;
  std::vector<std::string> command_;
  std::list<Sampler> samplers_;
  uint64_t last_served_ = 0;
};

}  // namespace graphfeed
