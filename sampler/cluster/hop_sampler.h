#pragma once

#include <deque>
#include <span>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/held_picker.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// Picks neighbours wherever the nodes live: one request to each other server, in flight while the
// local nodes are done.
template <typename Index>
class HopSampler {
 public:
  explicit HopSampler(const Cluster& cluster)
      : cluster_(cluster), held_(cluster), shares_(cluster.holder_count()) {}

  // One result for each frontier, valid until the next call. `view` is the one that `spec` names.
  // The nodes that are held here may have `most_edges` over all the frontiers.
  std::span<const Picks<Index>> sample(const EdgeView& view, const v1::EdgeViewSpec& spec,
                                       std::span<const Frontier<Index>> frontiers, BatchCost& cost,
                                       uint64_t most_edges = UINT64_MAX);

 private:
  // One list of nodes, which several frontiers may have, among the holders.
  struct Division {
    std::span<const uint32_t> positions_of(uint32_t holder) const {
      return std::span(order).subspan(starts[holder], starts[holder + 1] - starts[holder]);
    }

    size_t frontier = 0;      // The first that has it.
    Scratch<uint32_t> order;  // Its positions, holder after holder.
    std::vector<uint32_t> starts;
    std::vector<SomeNodes<Index>> by_holder;
  };
  // One holder's part of the hop, by frontier.
  struct Share {
    std::vector<Frontier<Index>> frontiers;
    std::vector<Scratch<Exclusion>> exclusions;
    std::vector<Picks<Index>> picks;
  };

  void divide(const Frontier<Index>& frontier, Division& division);
  void split(std::span<const Frontier<Index>> frontiers);
  void merge(const Frontier<Index>& frontier, size_t position);
  void list_narrowed(size_t position);

  const Cluster& cluster_;
  HeldPicker<Index> held_;
  std::deque<Division> divisions_;
  std::vector<const Division*> division_of_;  // By frontier.
  std::vector<Share> shares_;                 // By holder.
  Scratch<uint16_t> holders_;
  Scratch<uint32_t> starts_;
  Scratch<uint32_t> places_;  // By position in a narrowed frontier: which count is its node's.
  std::vector<Picks<Index>> results_;
};

}  // namespace graphfeed
