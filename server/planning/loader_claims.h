#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "graphfeed/common/terms.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Checks that a job's ranks give a loader the same options. Each rank claims its options while its
// loader is open, and is compared with the ranks that claimed before it, so no rank waits for
// another. Thread-safe.
class LoaderClaims {
 public:
  // The claim lasts until this is dropped.
  using Claim = std::shared_ptr<void>;

  // Both throw if another rank has different options. The error names the differences.
  Claim claim_here(const v1::ClaimLoaderRequest& request);
  // Claims at the first holder of partition 0, and so may block. Returns null for a loader whose
  // options need not agree.
  Claim claim(const Cluster& cluster, const v1::RegisterLoaderRequest& loader, LoaderTerms terms);

 private:
  using Key = std::tuple<std::string, std::string, uint64_t>;  // The job, name and ordinal.

  std::mutex mutex_;
  std::multimap<Key, std::pair<uint64_t, LoaderTerms>> claims_;  // With the rank.
};

}  // namespace graphfeed
