#pragma once

#include <deque>
#include <span>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/held_picker.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// Picks neighbours for nodes on any server. It sends one request to each other server, picks for
// the local nodes meanwhile, and then blocks for the answers. Not thread-safe.
template <typename Index>
class HopSampler {
 public:
  explicit HopSampler(const Cluster& cluster)
      : cluster_(cluster), held_(cluster), shares_(cluster.holder_count()) {}

  // Returns one result per frontier, valid until the next call. `spec` names `view` for other
  // servers. The nodes that are held here may pick at most `most_edges` in total.
  std::span<const Picks<Index>> sample(const EdgeView& view, const v1::EdgeViewSpec& spec,
                                       std::span<const Frontier<Index>> frontiers, BatchCost& cost,
                                       uint64_t most_edges = UINT64_MAX);

 private:
  // A list of nodes, which several frontiers may share, divided among the holders.
  struct Division {
    std::span<const uint32_t> positions_of(uint32_t holder) const {
      return std::span(order).subspan(starts[holder], starts[holder + 1] - starts[holder]);
    }

    size_t frontier = 0;      // The first frontier with this list.
    Scratch<uint32_t> order;  // The nodes' positions, grouped by holder.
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
  Scratch<uint32_t> places_;  // By position in a narrowed frontier: the node's place in `counts`.
  std::vector<Picks<Index>> results_;
};

}  // namespace graphfeed
