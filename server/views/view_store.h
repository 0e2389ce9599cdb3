#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/edge_view.h"

namespace graphfeed {

struct SharedView {
  std::shared_ptr<MemoryBudget::Claim> memory;  // Charged to the job that first needed the view.
  UniqueFd file;                                // Empty for the edges as they are stored.
  EdgeView view;
};

// A server's views. A view is built when a loader on any host first needs it, and stays while a
// loader holds it. It is then kept for ten times as long as it took to build, since programs often
// make the same loader again. Thread-safe.
class ViewStore {
 public:
  using View = std::shared_ptr<const SharedView>;

  ViewStore(const PartitionBook& book, MemoryBudget& budget);

  // Never blocks. Throws if the view has not been prepared.
  View find(const v1::EdgeViewSpec& spec);

  // Both build the view if necessary, block, and charge the thread's current job. Set
  // `lingers_long` for a caller that will use the view without holding it. The result of
  // prepare_everywhere() holds the view on every server.
  View prepare_here(const Cluster& cluster, const v1::EdgeViewSpec& spec, bool lingers_long);
  View prepare_everywhere(const Cluster& cluster, const v1::EdgeViewSpec& spec);

  // Frees the views whose time is up or, if `memory_is_short`, every view that nothing holds.
  void free_unused(bool memory_is_short);

 private:
  using Clock = std::chrono::steady_clock;

  // `mutex_` guards every field but `building`.
  struct Entry {
    std::timed_mutex building;
    View view;
    Clock::time_point last_used;
    Clock::duration linger{};
  };

  MemoryBudget& budget_;
  const View stored_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;  // By the spec's bytes.
};

}  // namespace graphfeed
