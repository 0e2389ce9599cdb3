#pragma once

#include <functional>
#include <span>

#include "graphfeed/partitioner/flat_graph.h"
#include "graphfeed/partitioner/stream/tally.h"

namespace graphfeed {

// An undirected graph as label propagation needs it, whether its edges are on disk or with other
// processes. In identifiers here, a "link" is an edge seen from one end, not a pair to predict.
class LinkedNodes {
 public:
  using Node = FlatGraph::Node;
  using Visit = std::function<void(Node, std::span<const Tally::Sum>)>;

  explicit LinkedNodes(LargeVector<Load> loads) : loads_(std::move(loads)) {}
  virtual ~LinkedNodes() = default;

  uint64_t node_count() const { return loads_.size(); }
  const LargeVector<Load>& loads() const { return loads_; }
  Load total_load() const {
    Load total{};
    for (const Load& load : loads_) add_to(total, load);
    return total;
  }
  virtual uint64_t link_count() const = 0;

  // Visits each node with its edges' weights summed by label. `visit` may change labels.
  virtual void weigh(std::span<const Node> label_of, Workspace& workspace,
                     const Visit& visit) const = 0;
  virtual void weigh(std::span<const Part> label_of, Workspace& workspace,
                     const Visit& visit) const = 0;

 protected:
  LargeVector<Load> loads_;
};

}  // namespace graphfeed
