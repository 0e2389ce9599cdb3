#pragma once

#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/shm/batch_layout.h"
#include "graphfeed/shm/batch_schema.h"

// Describes one kind of tensor in a batch. The builder, the size bound and the clients all use this
// description.
namespace graphfeed {

struct TensorKind {
  enum class Owner { kNodeType, kRelation, kRelationAndHop, kNodeTypeAndHop };
  enum class Values { kInt64, kBool, kTimes, kFeature };
  // What the tensor has one row for. Negatives come in rows of k.
  enum class Rows {
    kSeeds,
    kNodes,
    kEdges,
    kNodeCounts,
    kNegatives,
    kPool,
    kSourceOffsets,
    kDestinationOffsets,
    kWalks,
    kVisits
  };

  bool is_by_node_type() const {
    return owner == Owner::kNodeType || owner == Owner::kNodeTypeAndHop;
  }
  bool is_by_hop() const {
    return owner == Owner::kRelationAndHop || owner == Owner::kNodeTypeAndHop;
  }

  TensorRole role;
  const char* name;  // Of the batch's field.
  Owner owner;
  Values values;
  Rows rows;
  // Whether a loader's batches may contain the tensor.
  bool (*is_present)(const BatchSchema&);
  bool has_two_ends = false;   // The shape is 2 x N, such as all sources and then all destinations.
  bool is_often_kept = false;  // Trainers often keep it after they are done with the batch.
  // One tensor for each feature in this list.
  BatchSchema::FeatureLists BatchSchema::* features = nullptr;
};

// These throw a "batch is damaged" error for a tensor that no loader of the graph could have.
const TensorKind& kind_of(TensorRole role);
// The stored feature that a tensor's rows come from, or null.
const FeatureSchema* feature_of(const Schema& graph, TensorKey key);
// Whether the tensor's rows are bytes of quantized codes, not yet decoded to the feature's values.
bool stays_quantized(const Schema& graph, const BatchSchema& batch, TensorKey key);
DType dtype_of(const Schema& graph, const BatchSchema& batch, TensorKey key);
// An entry is one row for a feature, and one number for any other tensor.
uint64_t entry_bytes(const Schema& graph, const BatchSchema& batch, TensorKey key);
std::vector<int64_t> shape_of(const Schema& graph, const BatchSchema& batch, TensorKey key,
                              uint64_t entries);

// Every tensor that a loader's batches may contain.
std::vector<TensorKey> list_tensors(const Schema& graph, const BatchSchema& batch);

// The tensors of stored features, each listed once whatever the number of hops.
std::vector<TensorKey> list_loaded_features(const Schema& graph, BatchSchema batch);

// Upper bounds on the numbers of seeds, nodes, edges, walks and visits in a batch.
struct BatchExtents {
  uint64_t seeds = 0;
  std::vector<uint64_t> nodes;               // By type.
  std::vector<std::vector<uint64_t>> edges;  // By hop and relation.
  uint64_t walks = 0;
  std::vector<uint64_t> visits;  // By hop.
};

uint64_t most_rows(const Schema& graph, const BatchSchema& batch, const BatchExtents& extents,
                   TensorKey key);
uint64_t size_bound(const Schema& graph, const BatchSchema& batch, const BatchExtents& extents);

}  // namespace graphfeed
