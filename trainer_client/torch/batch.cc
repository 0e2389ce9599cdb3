#include "graphfeed/trainer_client/torch/batch.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/trainer_client/torch/gpu.h"
#include "graphfeed/trainer_client/torch/tensors.h"

namespace graphfeed {

Batch::Batch(const client::BatchView& view) : schema_(view.schema()), header_(view.header()) {
  const at::Device device = receive(view);
  for (const TensorKey key : view.keys()) {
    const Array array = view.tensor(key);
    if (key.role == TensorRole::kNodeCounts) {
      node_counts_.emplace_back(array.values<int64_t>().begin(), array.values<int64_t>().end());
    } else {
      const at::Tensor tensor = to_tensor(array, device);
      tensors_[key] = view.needs_copy(key) ? tensor.clone() : tensor;
    }
  }
}

TensorKey Batch::seed_key(TensorRole of_nodes, TensorRole of_links,
                          const RelationName& owner) const {
  if (schema_->batch.links) return {of_links, schema_->graph.find_relation(owner)};
  return {of_nodes, schema_->graph.find_node_type(owner.name)};
}

at::Tensor Batch::requested(TensorKey key, const std::string& what) const {
  const auto found = tensors_.find(key);
  if (found == tensors_.end()) refuse("the loader was not asked for {}", what);
  return found->second;
}

uint32_t Batch::checked_hop(uint32_t hop) const {
  if (hop >= num_hops()) refuse("there is no hop {}; the batch has {}", hop, num_hops());
  return hop;
}

at::Tensor Batch::seeds(const RelationName& owner) const {
  return tensors_.at(seed_key(TensorRole::kSeeds, TensorRole::kLinkSeeds, owner));
}

at::Tensor Batch::input_index(const RelationName& owner) const {
  return tensors_.at(seed_key(TensorRole::kInputIndex, TensorRole::kLinkInputIndex, owner));
}

at::Tensor Batch::seed_times(const RelationName& owner) const {
  return requested(seed_key(TensorRole::kSeedTimes, TensorRole::kLinkTimes, owner), "time");
}

at::Tensor Batch::seed_index(const std::string& type) const {
  if (schema_->batch.links) return node_ids(type).new_empty({0});
  return tensors_.at({TensorRole::kSeedIndex, schema_->graph.find_node_type(type)});
}

at::Tensor Batch::node_ids(const std::string& type) const {
  return tensors_.at({TensorRole::kNodeIds, schema_->graph.find_node_type(type)});
}

at::Tensor Batch::node_seeds(const std::string& type) const {
  return requested({TensorRole::kNodeSeeds, schema_->graph.find_node_type(type)},
                   "time or disjoint");
}

at::Tensor Batch::walks(const std::string& type) const {
  return requested({TensorRole::kWalks, schema_->graph.find_node_type(type)}, "walks");
}

at::Tensor Batch::visit_index(uint32_t hop, const std::string& type) const {
  return requested({TensorRole::kVisitIndex, schema_->graph.find_node_type(type), checked_hop(hop)},
                   "visits of this type");
}

at::Tensor Batch::visit_counts(uint32_t hop, const std::string& type) const {
  return requested(
      {TensorRole::kVisitCounts, schema_->graph.find_node_type(type), checked_hop(hop)},
      "visits of this type");
}

at::Tensor Batch::pairs(const RelationName& relation) const {
  return requested({TensorRole::kPairs, schema_->graph.find_relation(relation)}, "links");
}

at::Tensor Batch::negative_pairs(const RelationName& relation) const {
  return requested({TensorRole::kNegativePairs, schema_->graph.find_relation(relation)},
                   "negatives for each link");
}

at::Tensor Batch::negative_valid(const RelationName& relation) const {
  return requested({TensorRole::kNegativeValid, schema_->graph.find_relation(relation)},
                   "negatives for each link, or strict ones");
}

at::Tensor Batch::negative_nodes(const RelationName& relation) const {
  return requested({TensorRole::kNegativeNodes, schema_->graph.find_relation(relation)},
                   "a shared pool of negatives");
}

at::Tensor Batch::feature(const std::string& name, const std::string& type) const {
  const uint32_t owner = schema_->graph.find_node_type(type);
  return requested({TensorRole::kFeature, owner, 0, schema_->graph.find_node_feature(owner, name)},
                   "the feature " + quote(name));
}

at::Tensor Batch::label(const std::string& name, const RelationName& owner) const {
  TensorKey key = seed_key(TensorRole::kLabel, TensorRole::kLinkLabel, owner);
  key.feature = schema_->batch.links ? schema_->graph.find_edge_feature(key.owner, name)
                                     : schema_->graph.find_node_feature(key.owner, name);
  return requested(key, "the label " + quote(name));
}

at::Tensor Batch::edge_index(uint32_t hop, const RelationName& relation) const {
  return requested(
      {TensorRole::kEdgeIndex, schema_->graph.find_relation(relation), checked_hop(hop)},
      "edges, but for visits; see visit_index()");
}

at::Tensor Batch::edge_ids(uint32_t hop, const RelationName& relation) const {
  return requested({TensorRole::kEdgeIds, schema_->graph.find_relation(relation), checked_hop(hop)},
                   "edge IDs");
}

at::Tensor Batch::edge_feature(uint32_t hop, const std::string& name,
                               const RelationName& relation) const {
  const uint32_t owner = schema_->graph.find_relation(relation);
  return requested({TensorRole::kEdgeFeature, owner, checked_hop(hop),
                    schema_->graph.find_edge_feature(owner, name)},
                   "the edge feature " + quote(name));
}

at::Tensor Batch::compressed(TensorRole role, uint32_t hop, const RelationName& relation) const {
  return requested({role, schema_->graph.find_relation(relation), checked_hop(hop)},
                   "compressed edges");
}

at::Tensor Batch::csc_offsets(uint32_t hop, const RelationName& relation) const {
  return compressed(TensorRole::kCscOffsets, hop, relation);
}

at::Tensor Batch::csr_offsets(uint32_t hop, const RelationName& relation) const {
  return compressed(TensorRole::kCsrOffsets, hop, relation);
}

at::Tensor Batch::csr_edges(uint32_t hop, const RelationName& relation) const {
  return compressed(TensorRole::kCsrEdges, hop, relation);
}

int64_t Batch::num_src(uint32_t hop, const std::string& type) const {
  return node_counts_.at(schema_->graph.find_node_type(type)).at(checked_hop(hop) + 1);
}

int64_t Batch::num_dst(uint32_t hop, const std::string& type) const {
  return node_counts_.at(schema_->graph.find_node_type(type)).at(checked_hop(hop));
}

Batch Batch::to(at::Device device, bool non_blocking) const {
  Batch moved = *this;
  for (auto& [key, tensor] : moved.tensors_)
    tensor = tensor.to(at::TensorOptions(device).dtype(tensor.dtype()), non_blocking);
  return moved;
}

}  // namespace graphfeed
