#include "graphfeed/server/planning/device_cache_choice.h"

#include <algorithm>

namespace graphfeed {
namespace {

struct Claim {
  uint32_t type;
  uint64_t nodes;
  uint64_t row_bytes;
  uint64_t weight = 1;
};

}  // namespace

std::vector<uint64_t> count_device_cache_rows(const Schema& schema, const BatchSchema& batch,
                                              uint64_t budget) {
  const BatchSchema::FeatureLists& features = batch.features;
  std::vector<Claim> claims;
  uint64_t weights = 0;
  for (uint32_t type = 0; type < features.size(); ++type) {
    const NodeTypeSchema& nodes = schema.node_types[type];
    Claim claim{type, nodes.count,
                batch.quantized ? stored_row_bytes(nodes.features, features[type])
                                : row_bytes(nodes.features, features[type])};
    for (const RelationSchema& relation : schema.relations)
      claim.weight += relation.source_type == type ? relation.count : 0;
    if (claim.row_bytes > 0) weights += claims.emplace_back(claim).weight;
  }
  // The types that are likeliest to leave some of their share unused come first.
  std::ranges::stable_sort(
      claims, {}, [](const Claim& claim) { return claim.nodes * claim.row_bytes / claim.weight; });

  std::vector<uint64_t> rows(features.size());
  for (const Claim& claim : claims) {
    const auto share =
        static_cast<uint64_t>(static_cast<__uint128_t>(budget) * claim.weight / weights);
    rows[claim.type] = std::min(share / claim.row_bytes, claim.nodes);
    budget -= rows[claim.type] * claim.row_bytes;
    weights -= claim.weight;
  }
  return rows;
}

}  // namespace graphfeed
