#include "graphfeed/sampler/batch/loader_plan.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/random.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {
namespace {

enum Purpose : uint64_t { kShuffle = 0, kDraw = 1, kLayer = 2, kNegative = 3, kPool = 4 };

uint64_t epoch_key(uint64_t seed, Purpose purpose, uint64_t epoch) {
  return derive(derive(mix(seed), purpose), epoch);
}

}  // namespace

uint64_t LoaderPlan::shuffle_key(uint64_t epoch) const { return epoch_key(seed, kShuffle, epoch); }

uint64_t LoaderPlan::draw_key(uint64_t epoch, uint64_t step, uint32_t hop,
                              uint32_t relation) const {
  return derive(derive(derive(epoch_key(seed, kDraw, epoch), step), hop), relation);
}

uint64_t LoaderPlan::layer_key(uint64_t epoch, uint64_t step, uint32_t hop,
                               uint32_t source_type) const {
  return derive(derive(derive(epoch_key(seed, kLayer, epoch), step), hop), source_type);
}

uint64_t LoaderPlan::negative_key(uint64_t epoch, uint64_t step, uint32_t relation) const {
  const uint64_t key = derive(derive(epoch_key(seed, kNegative, epoch), step), relation);
  // Ranks that bring their own seeds all have the same input positions.
  return schedule.split == Split::kNone ? derive(key, schedule.rank) : key;
}

uint64_t LoaderPlan::pool_key(uint64_t epoch, uint64_t step, uint32_t destination_type) const {
  return derive(derive(derive(epoch_key(seed, kPool, epoch), step), destination_type),
                schedule.rank);
}

SeedExtras LoaderPlan::seed_extras() const {
  const bool given = links.negatives().mode() == v1::NegativeRule::GIVEN;
  return {links.from_pairs(), timed(), given ? batch.negatives : 0};
}

v1::BatchBounds LoaderPlan::bounds(const Schema& schema) const {
  uint64_t bytes = 0;
  uint64_t tensors = 0;
  const auto add = [&](uint64_t rows, uint64_t row_bytes) {
    bytes = saturating_add(bytes, saturating_multiply(rows, row_bytes));
    ++tensors;
  };

  const uint64_t seeds = std::min(schedule.batch_size, schedule.total_seeds);
  const uint64_t negatives = saturating_multiply(seeds, batch.negatives);
  for (uint32_t relation = 0; batch.links && relation < schema.relations.size(); ++relation) {
    // The seeds, their input positions and times, the pairs, and the negatives in each form.
    for (const uint64_t rows : {seeds, seeds, seeds, 2 * seeds, uint64_t{batch.negatives}})
      add(rows, sizeof(int64_t));
    add(shares_negatives() ? 0 : negatives, 2 * sizeof(int64_t));
    add(negatives, 1);
    for (const uint32_t label : batch.edge_labels[relation])
      add(seeds, schema.relations[relation].features[label].row_bytes());
  }
  const uint64_t first_nodes =
      batch.links ? 2 * seeds + (shares_negatives() ? batch.negatives : negatives) : seeds;
  // Under `time`, each seed may have its own copy of every node and edge.
  const uint64_t copies = timed() ? seeds : 1;
  std::vector<uint64_t> nodes(schema.node_types.size(), first_nodes);
  std::vector<uint64_t> met = nodes;  // By the latest hop.
  std::vector<uint64_t> all_edges(schema.relations.size());
  for (const std::vector<int64_t>& hop : fanouts) {
    const std::vector<uint64_t> frontier = batch.blocks ? nodes : met;
    std::ranges::fill(met, 0);
    for (uint32_t index = 0; index < hop.size(); ++index) {
      const RelationSchema& relation = schema.relations[index];
      uint64_t edges = saturating_multiply(relation.count, copies);
      if (hop[index] != kAllNeighbors && strategy != Strategy::kLabor) {
        const uint64_t drawn = saturating_multiply(frontier[relation.destination_type], hop[index]);
        edges = replace ? drawn : std::min(drawn, edges);
      }
      add(edges, 2 * sizeof(int64_t));
      if (batch.edge_ids) add(edges, sizeof(int64_t));
      for (const uint32_t feature : batch.edge_features[index]) {
        add(edges, relation.features[feature].row_bytes());
      }
      uint64_t& sources = nodes[relation.source_type];
      sources =
          std::min(saturating_add(sources, edges),
                   saturating_multiply(schema.node_types[relation.source_type].count, copies));
      met[relation.source_type] =
          std::min(saturating_add(met[relation.source_type], edges), sources);
      all_edges[index] = saturating_add(all_edges[index], edges);
    }
  }

  for (uint32_t type = 0; type < nodes.size(); ++type) {
    const auto& features = schema.node_types[type].features;
    // The seeds, their positions and times, the nodes' IDs and seeds, and the node counts.
    for (const uint64_t rows :
         {seeds, seeds, seeds, seeds, nodes[type], timed() ? nodes[type] : 0, fanouts.size() + 1}) {
      add(rows, sizeof(int64_t));
    }
    for (const uint32_t feature : batch.features[type])
      add(nodes[type], features[feature].row_bytes());
    for (const uint32_t label : batch.labels[type]) add(seeds, features[label].row_bytes());
  }
  v1::BatchBounds bounds;
  bounds.set_bytes(saturating_add(bytes, BatchWriter::overhead(tensors)));
  bounds.mutable_nodes()->Assign(nodes.begin(), nodes.end());
  bounds.mutable_edges()->Assign(all_edges.begin(), all_edges.end());
  return bounds;
}

}  // namespace graphfeed
