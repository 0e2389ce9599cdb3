#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <memory>
#include <string>

#include "graphfeed/trainer_client/loader/batch_view.h"

namespace graphfeed {

// One minibatch. Its tensors are views of the batch's memory and keep that memory alive, except for
// small ones such as seeds and labels, which are copies. No accessor calls a server.
//
// The type or relation may be left out if the graph has only one. Hop 0 is next to the seeds. A
// position is a place in node_ids(). Asking for a tensor that the loader's options did not request
// throws.
class Batch {
 public:
  explicit Batch(const client::BatchView& view);

  uint64_t epoch() const { return header_.epoch; }
  uint64_t step() const { return header_.step; }
  // The number of seeds in this step over all ranks, for weighting the loss of a short batch.
  uint64_t global_size() const { return header_.global_size; }
  // Whether the last hop was drawn again with a lower fanout, to fit max_batch_bytes.
  bool thinned() const { return header_.thinned != 0; }
  // The last hop's lowered fanout, if the batch was thinned.
  std::optional<int64_t> thinned_to() const {
    return header_.thinned == 0 ? std::nullopt : std::optional<int64_t>(header_.thinned - 1);
  }
  uint32_t num_hops() const { return schema_->batch.hops; }

  // The next four have an entry for each seed. `owner` is the name of the seeds' node type, or
  // their relation in a batch of links.
  //
  // The seeds' node IDs or edge IDs, with repeats kept. A link that was given as a pair has -1.
  at::Tensor seeds(const RelationName& owner = {}) const;
  // Each seed's place in the list that the loader or the request was given.
  at::Tensor input_index(const RelationName& owner = {}) const;
  at::Tensor label(const std::string& name, const RelationName& owner = {}) const;
  at::Tensor seed_times(const RelationName& owner = {}) const;

  // Each seed's position. It is empty in a batch of links.
  at::Tensor seed_index(const std::string& type = {}) const;
  // The IDs of the batch's nodes, in order of first appearance. Each node appears once, or with the
  // option `time` or `disjoint` once for each seed that reaches it.
  at::Tensor node_ids(const std::string& type = {}) const;
  // A row for each of node_ids().
  at::Tensor feature(const std::string& name, const std::string& type = {}) const;
  // With `time` or `disjoint`: for each node, which of the batch's seeds it was sampled for.
  at::Tensor node_seeds(const std::string& type = {}) const;
  // From a walk loader: a row of node IDs for each walk, with -1 after a dead end.
  at::Tensor walks(const std::string& type = {}) const;
  // With SamplingStrategy::kVisits, these two replace the edges. visit_index() has 2 x N positions:
  // the visited nodes, then the nodes that the walks started from. visit_counts() has the number of
  // visits for each of those pairs.
  at::Tensor visit_index(uint32_t hop, const std::string& type = {}) const;
  at::Tensor visit_counts(uint32_t hop, const std::string& type = {}) const;

  // The links' ends, as 2 x N positions: sources, then destinations.
  at::Tensor pairs(const RelationName& relation = {}) const;
  // The k negatives of each link, as 2 x N x k positions. Not available with a shared pool.
  at::Tensor negative_pairs(const RelationName& relation = {}) const;
  // N x k bools that say which negatives are usable. A shared pool has them only if it is strict.
  at::Tensor negative_valid(const RelationName& relation = {}) const;
  // The k positions of a shared pool of negatives.
  at::Tensor negative_nodes(const RelationName& relation = {}) const;

  // A hop's edges, as 2 x E positions: sources, then destinations.
  at::Tensor edge_index(uint32_t hop, const RelationName& relation = {}) const;
  // These two have an entry for each edge of edge_index().
  at::Tensor edge_ids(uint32_t hop, const RelationName& relation = {}) const;
  at::Tensor edge_feature(uint32_t hop, const std::string& name,
                          const RelationName& relation = {}) const;
  // These three need the option `compressed`. csc_offsets() says where each destination's edges
  // start in edge_index(), and ends with the total. csr_offsets() says the same for each source in
  // csr_edges(). That is 2 x E: the destinations in order of source, and those edges' places in
  // edge_index().
  at::Tensor csc_offsets(uint32_t hop, const RelationName& relation = {}) const;
  at::Tensor csr_offsets(uint32_t hop, const RelationName& relation = {}) const;
  at::Tensor csr_edges(uint32_t hop, const RelationName& relation = {}) const;
  // The length of node_ids() after the hop, and before it. The hop's sources have positions below
  // num_src(), and its destinations below num_dst().
  int64_t num_src(uint32_t hop, const std::string& type = {}) const;
  int64_t num_dst(uint32_t hop, const std::string& type = {}) const;

  // Returns the batch with all its tensors on `device`.
  Batch to(at::Device device, bool non_blocking = false) const;

 private:
  at::Tensor compressed(TensorRole role, uint32_t hop, const RelationName& relation) const;
  TensorKey seed_key(TensorRole of_nodes, TensorRole of_links, const RelationName& owner) const;
  at::Tensor requested(TensorKey key, const std::string& what) const;
  uint32_t checked_hop(uint32_t hop) const;

  std::shared_ptr<const client::LoaderSchema> schema_;
  BatchHeader header_;
  std::map<TensorKey, at::Tensor> tensors_;
  std::vector<std::vector<int64_t>> node_counts_;  // By type.
};

}  // namespace graphfeed
