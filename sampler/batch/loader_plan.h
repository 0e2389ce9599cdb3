#pragma once

#include <cstdint>
#include <vector>

#include "graphfeed/proto/control.pb.h"
#include "graphfeed/sampler/batch/seed_schedule.h"
#include "graphfeed/sampler/batch/seed_table.h"
#include "graphfeed/sampler/kernels/layer_draws.h"
#include "graphfeed/shm/batch_tensors.h"

namespace graphfeed {

// A loader's options after validation, and what their names and lists resolve to.
struct LoaderPlan {
  v1::RegisterLoaderRequest options;  // Without the lists.
  BatchSchema batch;
  std::vector<std::vector<int64_t>> fanouts;  // By hop and relation.
  uint64_t total_seeds = 0;
  v1::EdgeViewSpec view;
  v1::LinkPlan links;
  v1::ExpansionPlan expansion;

  bool timed() const { return batch.time_dtype.has_value(); }
  bool per_seed() const { return batch.has_subgraph_per_seed(); }
  bool is_directional() const {
    return options.subgraph() == v1::RegisterLoaderRequest::DIRECTIONAL;
  }
  // Those that add nodes. Any other subgraph has one more, with all its edges.
  uint32_t drawn_hops() const { return batch.hops - !is_directional(); }
  // What a walk's step takes, counted from 0.
  Adjacency path_at(uint64_t step) const {
    const auto& own = expansion.path(static_cast<int>(step % expansion.path_size()));
    return {own.relation(), own.is_out()};
  }
  // A batch over max_batch_bytes is thinned, where it would otherwise fail.
  bool thins() const { return options.on_oversize() == v1::RegisterLoaderRequest::THIN; }
  SeedSchedule schedule() const;
  SeedExtras seed_extras() const;

  bool wants_edges(uint32_t relation) const {
    return batch.edge_ids || !batch.edge_features[relation].empty();
  }

  uint64_t shuffle_key(uint64_t epoch) const;
  // The rank is not part of it, so a node's neighbours do not depend on which rank meets it.
  uint64_t draw_key(uint64_t epoch, uint64_t step, uint32_t hop, Adjacency adjacency) const;
  uint64_t walk_key(uint64_t epoch, uint64_t step, uint32_t hop) const;
  uint64_t layer_key(uint64_t epoch, uint64_t step, uint32_t hop, uint32_t source_type) const;
  LayerDrift layer_drift(uint64_t epoch, uint64_t step, uint32_t hop, uint32_t source_type) const;
  uint64_t negative_key(uint64_t epoch, uint64_t step, uint32_t relation) const;
  uint64_t pool_key(uint64_t epoch, uint64_t step, uint32_t destination_type) const;

  // Throws if a batch cannot have this many seeds. `what` is the word for their number.
  void check_seed_count(const Schema& schema, uint64_t seeds, const char* what) const;
  // How often a batch of so many seeds can have one node or edge.
  uint64_t copies(uint64_t seeds) const { return per_seed() ? seeds : 1; }
  // Adds at most `count` nodes of a type to the extents.
  void bound_new_nodes(const Schema& schema, uint32_t type, uint64_t count,
                       BatchExtents& extents) const;
  // For a batch that is not held to max_batch_bytes.
  BatchExtents extents(const Schema& schema) const;
  // The most nodes that its fanouts ask for, of all types. LABOR may draw more, but seldom does.
  uint64_t usual_batch_nodes(const Schema& schema) const;
};

v1::LoaderPlan to_message(const LoaderPlan& plan);
LoaderPlan from_message(const v1::LoaderPlan& message);

}  // namespace graphfeed
