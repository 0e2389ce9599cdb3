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

// The terms that ranks have for their open loaders. A rank is compared with those that came before
// it, so none waits. Thread-safe.
class LoaderClaims {
 public:
  // The claim stands until this is dropped.
  using Claim = std::shared_ptr<void>;

  // Both throw, naming what differs, if another rank has other terms.
  Claim claim_here(const v1::ClaimLoaderRequest& request);
  // At the cluster's referee, and so it may block. Null for a loader with nothing to agree on.
  Claim claim(const Cluster& cluster, const v1::RegisterLoaderRequest& loader, LoaderTerms terms);

 private:
  using Key = std::tuple<std::string, std::string, uint64_t>;  // The job, name and ordinal.

  std::mutex mutex_;
  std::multimap<Key, std::pair<uint64_t, LoaderTerms>> claims_;  // With the rank.
};

}  // namespace graphfeed
