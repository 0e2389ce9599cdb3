#pragma once

#include <map>
#include <string>
#include <vector>

#include "graphfeed/server/scheduling/sampler_supervisor.h"
#include "graphfeed/server/versions/version_store.h"

namespace graphfeed {

// The open loaders, by handle.
using Loaders = std::map<uint64_t, std::shared_ptr<LoaderQueue>>;

// Hands the samplers the loaders' work in turn. Used only on the event loop.
class Scheduler {
 public:
  Scheduler(EventLoop& loop, const Loaders& loaders, const VersionStore& versions,
            std::vector<std::string> command, std::chrono::milliseconds timeout);

  SamplerSupervisor& supervisor() { return supervisor_; }
  // Gives each idle sampler its next command, if there is one.
  void dispatch();

 private:
  bool drop_closed(Sampler& sampler) const;
  void command(Sampler& sampler);
  std::shared_ptr<LoaderQueue> next_with_work();
  void on_report(Sampler& sampler, const v1::SamplerReport& report);
  void answer_growth(const Sampler& sampler, uint64_t needed_bytes) const;
  void end_task(Sampler& sampler, const v1::SamplerReport& report);

  const Loaders& loaders_;
  const VersionStore& versions_;
  uint32_t tickets_ = 0;
  SamplerSupervisor supervisor_;
  uint64_t last_served_ = 0;
};

}  // namespace graphfeed
