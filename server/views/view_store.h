#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/edge_view.h"

namespace graphfeed {

struct SharedView {
  UniqueFd file;  // Empty for the edges as they are stored.
  EdgeView view;
};

// A server's views. Each is built when a loader on any host first needs it, and kept. Thread-safe.
class ViewStore {
 public:
  explicit ViewStore(const PartitionBook& book);

  // Never blocks. Throws if the view has not been prepared.
  const SharedView& find(const v1::EdgeViewSpec& spec);

  // Both block.
  const SharedView& prepare_here(const Cluster& cluster, const v1::EdgeViewSpec& spec);
  const SharedView& prepare_everywhere(const Cluster& cluster, const v1::EdgeViewSpec& spec);

 private:
  const SharedView* look_up(const v1::EdgeViewSpec& spec);

  std::mutex building_;
  std::mutex mutex_;
  std::map<std::string, SharedView> views_;  // By the spec's bytes.
};

}  // namespace graphfeed
