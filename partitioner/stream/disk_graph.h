#pragma once

#include <span>

#include "graphfeed/partitioner/stream/linked_nodes.h"

namespace graphfeed {

// An undirected, weighted graph with its nodes in memory and their neighbour lists in a scratch
// file. It can only be read from first node to last.
class DiskGraph final : public LinkedNodes {
 public:
  struct Link {
    Node node;
    uint32_t weight;
  };
  using Links = std::span<const Link>;

  // For prefetching, this many entries past a node's list are readable and hold valid nodes.
  static constexpr size_t kLookAhead = 24;

  DiskGraph(const FlatGraph& graph, Workspace& workspace);
  // Coarsens `finer` to one node for each cluster. `cluster_of` numbers the clusters from 0.
  DiskGraph(const DiskGraph& finer, std::span<const Node> cluster_of, uint64_t clusters,
            Workspace& workspace);
  DiskGraph(LargeVector<Load> loads, std::span<const FlatGraph::Pair> pairs, Workspace& workspace);

  uint64_t link_count() const override { return file_->size() / sizeof(Link); }
  uint64_t most_links() const { return most_links_; }
  void weigh(std::span<const Node> label_of, Workspace& workspace,
             const Visit& visit) const override;
  void weigh(std::span<const Part> label_of, Workspace& workspace,
             const Visit& visit) const override;

  // Reports one unit of progress for each Link.
  void for_each_node(Workspace& workspace, const std::function<void(Node, Links)>& visit) const;

 private:
  class Builder;

  LargeVector<uint32_t> degrees_;
  uint64_t most_links_ = 0;
  std::shared_ptr<ScratchFile> file_;
};

// Sums the weights of a node's edges by the neighbour's label.
template <typename Label>
std::span<const Tally::Sum> weigh_labels(DiskGraph::Links links, const Label* label_of,
                                         Tally& tally) {
  tally.start(links.size());
  for (const DiskGraph::Link& link : links) {
    __builtin_prefetch(label_of + (&link)[DiskGraph::kLookAhead].node);
    tally.add(label_of[link.node], link.weight);
  }
  return tally.finish();
}

}  // namespace graphfeed
