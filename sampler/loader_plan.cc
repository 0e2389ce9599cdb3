#include "graphfeed/sampler/loader_plan.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/random.h"
#include "graphfeed/sampler/neighbor_picker.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {
namespace {

enum Purpose : uint64_t { kShuffle = 0, kDraw = 1 };

uint64_t epoch_key(uint64_t seed, Purpose purpose, uint64_t epoch) {
  return derive(derive(mix(seed), purpose), epoch);
}

}  // namespace

uint64_t LoaderPlan::shuffle_key(uint64_t epoch) const { return epoch_key(seed, kShuffle, epoch); }

uint64_t LoaderPlan::draw_key(uint64_t epoch, uint64_t step, uint32_t hop,
                              uint32_t relation) const {
  return derive(derive(derive(epoch_key(seed, kDraw, epoch), step), hop), relation);
}

uint64_t LoaderPlan::max_batch_bytes(const Schema& schema) const {
  uint64_t bytes = 0;
  uint64_t tensors = 0;
  const auto add = [&](uint64_t rows, uint64_t row_bytes) {
    bytes = saturating_add(bytes, saturating_multiply(rows, row_bytes));
    ++tensors;
  };

  const uint64_t seeds = std::min(schedule.batch_size, schedule.total_seeds);
  std::vector<uint64_t> nodes(schema.node_types.size(), seeds);
  for (const std::vector<int64_t>& hop : fanouts) {
    const std::vector<uint64_t> frontier = nodes;
    for (uint32_t index = 0; index < hop.size(); ++index) {
      const RelationSchema& relation = schema.relations[index];
      uint64_t edges = relation.count;
      if (hop[index] != kAllNeighbors) {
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
          std::min(saturating_add(sources, edges), schema.node_types[relation.source_type].count);
    }
  }

  for (uint32_t type = 0; type < nodes.size(); ++type) {
    const auto& features = schema.node_types[type].features;
    // The seeds, their input and batch positions, the node IDs and the node counts.
    for (const uint64_t rows : {seeds, seeds, seeds, nodes[type], fanouts.size() + 1}) {
      add(rows, sizeof(int64_t));
    }
    for (const uint32_t feature : batch.features[type])
      add(nodes[type], features[feature].row_bytes());
    for (const uint32_t label : batch.labels[type]) add(seeds, features[label].row_bytes());
  }
  return saturating_add(bytes, BatchWriter::overhead(tensors));
}

}  // namespace graphfeed
