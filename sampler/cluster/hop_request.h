#pragma once

#include <span>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// Asks one server for its share of a hop, and reads the answer straight into the picks. The
// constructor sends the request, and wait() blocks until the answer is complete.
template <typename Index>
class HopRequest {
 public:
  // `frontiers` and `picks` must outlive the request.
  HopRequest(const Cluster& cluster, uint32_t holder, const v1::EdgeViewSpec& spec,
             std::span<const Frontier<Index>> frontiers, std::span<Picks<Index>> picks);

  void wait(BatchCost& cost);

 private:
  v1::SampleHopRequest make_request(const v1::EdgeViewSpec& spec) const;
  void expect(const std::string& head);
  void require(bool holds) const;

  const Cluster& cluster_;
  const std::string& address_;
  std::span<const Frontier<Index>> frontiers_;
  std::span<Picks<Index>> picks_;
  rpc::PayloadReader reader_;
  rpc::Call call_;
};

}  // namespace graphfeed
