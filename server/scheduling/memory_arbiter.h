#pragma once

#include <list>

#include "graphfeed/server/scheduling/sampler_supervisor.h"
#include "graphfeed/server/versions/version_store.h"

namespace graphfeed {

// The open loaders, by handle.
using Loaders = std::map<uint64_t, std::shared_ptr<LoaderQueue>>;

// Says whose memory gives way when the budget is short: the asking job's own, and that of jobs that
// are idle or over their share. Nothing else is touched, so a job that asks for too much again and
// again costs a modest one nothing. Used only on the event loop.
class MemoryArbiter {
 public:
  MemoryArbiter(MemoryBudget& budget, const Loaders& loaders, std::list<Sampler>& samplers,
                const VersionStore& versions)
      : budget_(budget), loaders_(loaders), samplers_(samplers), versions_(versions) {}

  bool gives_way(const LoaderQueue& loader, const std::string& job) const;

  // What costs nothing to be without: free slots, and views and caches that no loader has.
  void free_spare(const std::string& job) const;
  // That, and batches that nobody has asked for yet.
  void drop_prefetched(const std::string& job) const;
  // Asks samplers for the working memory that gives way. Returns whether more memory will come
  // free, from those or from builds that are under way.
  bool await_samplers(const std::string& job) const;

  // Answers a sampler's request for a larger slot or more working memory.
  void answer(Sampler& sampler, const v1::SamplerReport& request) const;

 private:
  uint64_t grow(Sampler& sampler, const v1::SamplerReport& request) const;

  MemoryBudget& budget_;
  const Loaders& loaders_;
  std::list<Sampler>& samplers_;
  const VersionStore& versions_;
};

}  // namespace graphfeed
