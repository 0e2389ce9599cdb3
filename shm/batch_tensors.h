#pragma once

#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/shm/batch_layout.h"
#include "graphfeed/shm/batch_schema.h"

// The one description of a batch's tensors, which the builder, the size bound and the clients read.
namespace graphfeed {

struct TensorKind {
  enum class Owner { kNodeType, kRelation, kRelationAndHop, kNodeTypeAndHop };
  enum class Values { kInt64, kBool, kTimes, kFeature };
  // What it has a row for. The negatives are in rows of k.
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
  // Whether a loader's batches may have it.
  bool (*is_present)(const BatchSchema&);
  bool has_two_ends = false;   // It is 2 x N: all the sources, say, and then all the destinations.
  bool is_often_kept = false;  // By a trainer, after it is done with the batch.
  BatchSchema::FeatureLists BatchSchema::* features = nullptr;  // There is a tensor for each.
};

// These throw that a batch is damaged if no loader of the graph has such a tensor.
const TensorKind& kind_of(TensorRole role);
// The stored feature that a tensor's rows come from, or null.
const FeatureSchema* feature_of(const Schema& graph, TensorKey key);
// Whether its rows are codes, which are bytes, and not yet the feature's values.
bool stays_quantized(const Schema& graph, const BatchSchema& batch, TensorKey key);
DType dtype_of(const Schema& graph, const BatchSchema& batch, TensorKey key);
// An entry is a feature's row, and otherwise one number.
uint64_t entry_bytes(const Schema& graph, const BatchSchema& batch, TensorKey key);
std::vector<int64_t> shape_of(const Schema& graph, const BatchSchema& batch, TensorKey key,
                              uint64_t entries);

// All that a loader's batches may have.
std::vector<TensorKey> list_tensors(const Schema& graph, const BatchSchema& batch);

// The stored features among them, each once, whatever the number of hops.
std::vector<TensorKey> list_loaded_features(const Schema& graph, BatchSchema batch);

// The most of each thing that a batch has.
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
