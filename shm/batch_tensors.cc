#include "graphfeed/shm/batch_tensors.h"

#include <algorithm>
#include <array>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/shm/batch_reader.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {
namespace {

using Role = TensorRole;
using Rows = TensorKind::Rows;
using enum TensorKind::Owner;
using enum TensorKind::Values;

bool always(const BatchSchema&) { return true; }
bool of_nodes(const BatchSchema& batch) { return !batch.links; }
bool of_links(const BatchSchema& batch) { return batch.links; }
bool timed(const BatchSchema& batch) { return batch.time_dtype.has_value(); }
bool timed_nodes(const BatchSchema& batch) { return timed(batch) && !batch.links; }
bool timed_links(const BatchSchema& batch) { return timed(batch) && batch.links; }
bool with_edge_ids(const BatchSchema& batch) { return batch.edge_ids; }
bool with_negatives(const BatchSchema& batch) { return batch.negatives > 0; }
bool with_pool(const BatchSchema& batch) { return with_negatives(batch) && batch.shared_negatives; }
bool without_pool(const BatchSchema& batch) { return with_negatives(batch) && !with_pool(batch); }
bool with_cache(const BatchSchema& batch) { return !batch.cached_rows.empty(); }
bool compressed(const BatchSchema& batch) { return batch.compressed; }
bool per_seed(const BatchSchema& batch) { return batch.has_subgraph_per_seed(); }
bool with_walks(const BatchSchema& batch) { return batch.walk_length > 0; }
bool with_visits(const BatchSchema& batch) { return batch.visits; }
bool with_edges(const BatchSchema& batch) { return !batch.visits; }

constexpr bool kTwoEnds = true;
constexpr bool kOftenKept = true;

constexpr auto kKinds = std::to_array<TensorKind>({
    {Role::kSeeds, "seeds", kNodeType, kInt64, Rows::kSeeds, of_nodes, {}, kOftenKept},
    {Role::kInputIndex, "input_index", kNodeType, kInt64, Rows::kSeeds, of_nodes, {}, kOftenKept},
    {Role::kSeedIndex, "seed_index", kNodeType, kInt64, Rows::kSeeds, of_nodes},
    {Role::kNodeIds, "node_ids", kNodeType, kInt64, Rows::kNodes, always},
    {Role::kNodeCounts, "node_counts", kNodeType, kInt64, Rows::kNodeCounts, always},
    {Role::kFeature,
     "features",
     kNodeType,
     kFeature,
     Rows::kNodes,
     always,
     {},
     {},
     &BatchSchema::features},
    {Role::kLabel,
     "labels",
     kNodeType,
     kFeature,
     Rows::kSeeds,
     of_nodes,
     {},
     kOftenKept,
     &BatchSchema::labels},
    {Role::kEdgeIndex, "edge_index", kRelationAndHop, kInt64, Rows::kEdges, with_edges, kTwoEnds},
    {Role::kEdgeIds, "edge_ids", kRelationAndHop, kInt64, Rows::kEdges, with_edge_ids},
    {Role::kEdgeFeature,
     "edge_features",
     kRelationAndHop,
     kFeature,
     Rows::kEdges,
     always,
     {},
     {},
     &BatchSchema::edge_features},
    {Role::kSeedTimes, "seed_times", kNodeType, kTimes, Rows::kSeeds, timed_nodes},
    {Role::kNodeSeeds, "node_seeds", kNodeType, kInt64, Rows::kNodes, per_seed},
    {Role::kLinkSeeds, "seeds", kRelation, kInt64, Rows::kSeeds, of_links, {}, kOftenKept},
    {Role::kLinkInputIndex,
     "input_index",
     kRelation,
     kInt64,
     Rows::kSeeds,
     of_links,
     {},
     kOftenKept},
    {Role::kLinkLabel,
     "labels",
     kRelation,
     kFeature,
     Rows::kSeeds,
     of_links,
     {},
     kOftenKept,
     &BatchSchema::edge_labels},
    {Role::kLinkTimes, "seed_times", kRelation, kTimes, Rows::kSeeds, timed_links},
    {Role::kPairs, "pairs", kRelation, kInt64, Rows::kSeeds, of_links, kTwoEnds},
    {Role::kNegativePairs, "negative_pairs", kRelation, kInt64, Rows::kNegatives, without_pool,
     kTwoEnds},
    {Role::kNegativeValid, "negative_valid", kRelation, kBool, Rows::kNegatives, with_negatives},
    {Role::kNegativeNodes, "negative_nodes", kRelation, kInt64, Rows::kPool, with_pool},
    {Role::kRowPlaces, "row_places", kNodeType, kInt64, Rows::kNodes, with_cache},
    {Role::kCscOffsets, "csc_offsets", kRelationAndHop, kInt64, Rows::kDestinationOffsets,
     compressed},
    {Role::kCsrOffsets, "csr_offsets", kRelationAndHop, kInt64, Rows::kSourceOffsets, compressed},
    {Role::kCsrEdges, "csr_edges", kRelationAndHop, kInt64, Rows::kEdges, compressed, kTwoEnds},
    {Role::kWalks, "walks", kNodeType, kInt64, Rows::kWalks, with_walks},
    {Role::kVisitIndex, "visit_index", kNodeTypeAndHop, kInt64, Rows::kVisits, with_visits,
     kTwoEnds},
    {Role::kVisitCounts, "visit_counts", kNodeTypeAndHop, kInt64, Rows::kVisits, with_visits},
});

static_assert(std::ranges::all_of(kKinds, [](const TensorKind& kind) {
  return &kind == &kKinds.at(static_cast<size_t>(kind.role));
}));

template <typename Owner>
const FeatureSchema* feature_in(const std::vector<Owner>& owners, TensorKey key) {
  require_of_batch(key.owner < owners.size() && key.feature < owners[key.owner].features.size(),
                   "it has a feature that the graph does not");
  return &owners[key.owner].features[key.feature];
}

}  // namespace

const TensorKind& kind_of(TensorRole role) {
  const auto position = static_cast<size_t>(role);
  require_of_batch(position < kKinds.size(), "it has a tensor that this client does not know");
  return kKinds[position];
}

const FeatureSchema* feature_of(const Schema& graph, TensorKey key) {
  const TensorKind& kind = kind_of(key.role);
  if (kind.values != kFeature) return nullptr;
  return kind.owner == kNodeType ? feature_in(graph.node_types, key)
                                 : feature_in(graph.relations, key);
}

bool stays_quantized(const Schema& graph, const BatchSchema& batch, TensorKey key) {
  return batch.quantized && key.role == Role::kFeature && feature_of(graph, key)->quantization;
}

DType dtype_of(const Schema& graph, const BatchSchema& batch, TensorKey key) {
  if (stays_quantized(graph, batch, key)) return DType::kUInt8;
  if (const FeatureSchema* feature = feature_of(graph, key)) return feature->dtype;
  const TensorKind::Values values = kind_of(key.role).values;
  if (values != kTimes) return values == kBool ? DType::kBool : DType::kInt64;
  require_of_batch(timed(batch), "it has times, and its loader has none");
  return *batch.time_dtype;
}

uint64_t entry_bytes(const Schema& graph, const BatchSchema& batch, TensorKey key) {
  const FeatureSchema* feature = feature_of(graph, key);
  if (stays_quantized(graph, batch, key)) return feature->stored_row_bytes();
  return feature ? feature->row_bytes() : size_of(dtype_of(graph, batch, key));
}

std::vector<int64_t> shape_of(const Schema& graph, const BatchSchema& batch, TensorKey key,
                              uint64_t entries) {
  if (stays_quantized(graph, batch, key))
    return {static_cast<int64_t>(entries), static_cast<int64_t>(entry_bytes(graph, batch, key))};
  if (const FeatureSchema* feature = feature_of(graph, key)) return feature->shape_for(entries);
  const TensorKind& kind = kind_of(key.role);
  const int64_t ends = kind.has_two_ends ? 2 : 1;
  const int64_t width = kind.rows == Rows::kNegatives ? std::max(batch.negatives, 1U)
                        : kind.rows == Rows::kWalks   ? int64_t{batch.walk_length} + 1
                                                      : 1;
  require_of_batch(entries % (ends * width) == 0, "a tensor's length does not fit its shape");
  std::vector<int64_t> shape;
  if (kind.has_two_ends) shape.push_back(ends);
  shape.push_back(static_cast<int64_t>(entries) / ends / width);
  if (kind.rows == Rows::kNegatives || kind.rows == Rows::kWalks) shape.push_back(width);
  return shape;
}

std::vector<TensorKey> list_tensors(const Schema& graph, const BatchSchema& batch) {
  std::vector<TensorKey> keys;
  for (const TensorKind& kind : kKinds) {
    const size_t owners = kind.is_by_node_type() ? graph.node_types.size() : graph.relations.size();
    for (uint32_t owner = 0; kind.is_present(batch) && owner < owners; ++owner) {
      for (uint32_t hop = 0; hop < (kind.is_by_hop() ? batch.hops : 1); ++hop) {
        for (const uint32_t feature :
             kind.features ? (batch.*kind.features)[owner] : std::vector{0U})
          keys.push_back({kind.role, owner, hop, feature});
      }
    }
  }
  return keys;
}

std::vector<TensorKey> list_loaded_features(const Schema& graph, BatchSchema batch) {
  batch.hops = 1;
  std::vector<TensorKey> keys = list_tensors(graph, batch);
  std::erase_if(keys, [](TensorKey key) { return kind_of(key.role).values != kFeature; });
  return keys;
}

uint64_t most_rows(const Schema& graph, const BatchSchema& batch, const BatchExtents& extents,
                   TensorKey key) {
  switch (kind_of(key.role).rows) {
    case Rows::kSeeds:
      return extents.seeds;
    case Rows::kNodes:
      return extents.nodes[key.owner];
    case Rows::kEdges:
      return extents.edges[key.hop][key.owner];
    case Rows::kNodeCounts:
      return batch.hops + 1;
    case Rows::kNegatives:
      return saturating_multiply(extents.seeds, batch.negatives);
    case Rows::kSourceOffsets:
      return saturating_add(extents.nodes[graph.relations[key.owner].source_type], 1);
    case Rows::kDestinationOffsets:
      return saturating_add(extents.nodes[graph.relations[key.owner].destination_type], 1);
    case Rows::kWalks:
      return saturating_multiply(extents.walks, uint64_t{batch.walk_length} + 1);
    case Rows::kVisits:
      return extents.visits[key.hop];
    case Rows::kPool:
      break;
  }
  return batch.negatives;
}

uint64_t size_bound(const Schema& graph, const BatchSchema& batch, const BatchExtents& extents) {
  const std::vector<TensorKey> keys = list_tensors(graph, batch);
  uint64_t bytes = BatchWriter::overhead(keys.size());
  for (const TensorKey key : keys) {
    const uint64_t ends = kind_of(key.role).has_two_ends ? 2 : 1;
    bytes = saturating_add(bytes, saturating_multiply(most_rows(graph, batch, extents, key),
                                                      ends * entry_bytes(graph, batch, key)));
  }
  return bytes;
}

}  // namespace graphfeed
