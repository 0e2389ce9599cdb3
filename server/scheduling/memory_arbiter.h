#pragma once

#include <list>

#include "graphfeed/server/scheduling/sampler_supervisor.h"
#include "graphfeed/server/versions/version_store.h"

namespace graphfeed {

// The open loaders, by handle.
using Loaders = std::map<uint64_t, std::shared_ptr<LoaderQueue>>;

// Decides whose memory is freed when a job needs more than the budget has left: that job's own, and
// that of jobs that are idle or over their share. Other jobs are left alone, so a job that keeps
// asking for too much does not slow a modest one. Used only on the event loop.
class MemoryArbiter {
 public:
  MemoryArbiter(MemoryBudget& budget, const Loaders& loaders, std::list<Sampler>& samplers,
                const VersionStore& versions)
      : budget_(budget), loaders_(loaders), samplers_(samplers), versions_(versions) {}

  // Whether `loader` must free memory for `job`.
  bool gives_way(const LoaderQueue& loader, const std::string& job) const;

  // Frees memory that is not in use: free slots, and views and caches that no loader holds.
  void free_spare(const std::string& job) const;
  // Like free_spare(), and also drops batches that have not been pulled yet.
  void drop_prefetched(const std::string& job) const;
  // Asks samplers to free the working memory of `job` and of jobs over their share. Does not block.
  // Returns whether more memory will be freed, by those samplers or by builds that are running.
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
