#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <memory>
#include <string>

#include "graphfeed/trainer_client/loader/batch_view.h"

namespace graphfeed {

// One minibatch. Its tensors are views of the batch's memory, and each keeps it alive.
// The type or relation may be left out where the graph has only one. Hop 0 is next to the seeds.
class Batch {
 public:
  explicit Batch(const client::BatchView& view);

  uint64_t epoch() const { return header_.epoch; }
  uint64_t step() const { return header_.step; }
  uint64_t global_size() const { return header_.global_size; }
  bool thinned() const { return header_.thinned != 0; }
  // The fanout that the last hop was cut down to, if the batch was over max_batch_bytes.
  std::optional<int64_t> thinned_to() const {
    return header_.thinned == 0 ? std::nullopt : std::optional<int64_t>(header_.thinned - 1);
  }
  uint32_t num_hops() const { return schema_->batch.hops; }

  // The seeds' owner is a node type, given as its name, or from a link loader a relation.
  at::Tensor seeds(const RelationName& owner = {}) const;
  at::Tensor input_index(const RelationName& owner = {}) const;
  at::Tensor label(const std::string& name, const RelationName& owner = {}) const;
  at::Tensor seed_times(const RelationName& owner = {}) const;

  at::Tensor seed_index(const std::string& type = {}) const;
  at::Tensor node_ids(const std::string& type = {}) const;
  at::Tensor feature(const std::string& name, const std::string& type = {}) const;
  at::Tensor node_seeds(const std::string& type = {}) const;
  at::Tensor walks(const std::string& type = {}) const;
  // With kVisits, in place of edges: 2 x N positions, of the visited nodes and then of those that
  // the walks start from; and how many visits each pair stands for.
  at::Tensor visit_index(uint32_t hop, const std::string& type = {}) const;
  at::Tensor visit_counts(uint32_t hop, const std::string& type = {}) const;

  at::Tensor pairs(const RelationName& relation = {}) const;
  at::Tensor negative_pairs(const RelationName& relation = {}) const;
  at::Tensor negative_valid(const RelationName& relation = {}) const;
  at::Tensor negative_nodes(const RelationName& relation = {}) const;

  at::Tensor edge_index(uint32_t hop, const RelationName& relation = {}) const;
  at::Tensor edge_ids(uint32_t hop, const RelationName& relation = {}) const;
  at::Tensor edge_feature(uint32_t hop, const std::string& name,
                          const RelationName& relation = {}) const;
  at::Tensor csc_offsets(uint32_t hop, const RelationName& relation = {}) const;
  at::Tensor csr_offsets(uint32_t hop, const RelationName& relation = {}) const;
  at::Tensor csr_edges(uint32_t hop, const RelationName& relation = {}) const;
  // A hop's sources and destinations lie within the first this many of node_ids.
  int64_t num_src(uint32_t hop, const std::string& type = {}) const;
  int64_t num_dst(uint32_t hop, const std::string& type = {}) const;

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
