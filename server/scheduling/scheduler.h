#pragma once

#include <string>
#include <vector>

#include "graphfeed/server/scheduling/memory_arbiter.h"

namespace graphfeed {

// Assigns the loaders' work to samplers, in the order that FairShare chooses. Used only on the
// event loop.
class Scheduler {
 public:
  struct Setup {
    const Loaders& loaders;
    const VersionStore& versions;
    FairShare& shares;
    MemoryBudget& budget;
    std::vector<std::string> command;
    std::chrono::milliseconds timeout;
  };

  Scheduler(EventLoop& loop, Setup setup);

  SamplerSupervisor& supervisor() { return supervisor_; }
  const MemoryArbiter& arbiter() const { return arbiter_; }
  // Gives each idle sampler its next command, if there is one.
  void dispatch();

 private:
  void tidy(Sampler& sampler) const;
  std::shared_ptr<LoaderQueue> next_with_work();
  Sampler& idle_sampler_for(const LoaderQueue& loader);
  void command(Sampler& sampler, const std::shared_ptr<LoaderQueue>& loader);
  void on_report(Sampler& sampler, const v1::SamplerReport& report);
  static void end_task(Sampler& sampler, v1::SamplerReport report);

  const Loaders& loaders_;
  const VersionStore& versions_;
  FairShare& shares_;
  uint32_t tickets_ = 0;
  SamplerSupervisor supervisor_;
  MemoryArbiter arbiter_;
};

}  // namespace graphfeed
