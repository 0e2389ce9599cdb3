#pragma once

#include <cstdint>
#include <vector>

#include "graphfeed/proto/control.pb.h"
#include "graphfeed/sampler/batch/seed_schedule.h"
#include "graphfeed/sampler/batch/seed_table.h"
#include "graphfeed/sampler/kernels/layer_draws.h"
#include "graphfeed/shm/batch_tensors.h"

namespace graphfeed {

// A loader's validated options, with their names and lists resolved against the graph.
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
  // The hops that add nodes. A subgraph that is not directional has one more, with all its edges.
  uint32_t drawn_hops() const { return batch.hops - !is_directional(); }
  // The adjacency that a walk follows at this walk step, counted from 0.
  Adjacency path_at(uint64_t step) const {
    const auto& own = expansion.path(static_cast<int>(step % expansion.path_size()));
    return {own.relation(), own.is_out()};
  }
  // Whether a batch over max_batch_bytes is thinned instead of failing.
  bool thins() const { return options.on_oversize() == v1::RegisterLoaderRequest::THIN; }
  SeedSchedule schedule() const;
  SeedExtras seed_extras() const;

  bool wants_edges(uint32_t relation) const {
    return batch.edge_ids || !batch.edge_features[relation].empty();
  }

  uint64_t shuffle_key(uint64_t epoch) const;
  // The key omits the rank, so a node's neighbours do not depend on which rank samples it.
  uint64_t draw_key(uint64_t epoch, uint64_t step, uint32_t hop, Adjacency adjacency) const;
  uint64_t walk_key(uint64_t epoch, uint64_t step, uint32_t hop) const;
  uint64_t layer_key(uint64_t epoch, uint64_t step, uint32_t hop, uint32_t source_type) const;
  LayerDrift layer_drift(uint64_t epoch, uint64_t step, uint32_t hop, uint32_t source_type) const;
  uint64_t negative_key(uint64_t epoch, uint64_t step, uint32_t relation) const;
  uint64_t pool_key(uint64_t epoch, uint64_t step, uint32_t destination_type) const;

  // Throws if a batch cannot have this many seeds. `what` names their number in the message.
  void check_seed_count(const Schema& schema, uint64_t seeds, const char* what) const;
  // How many times one node or edge can appear in a batch with this many seeds.
  uint64_t copies(uint64_t seeds) const { return per_seed() ? seeds : 1; }
  // Adds at most `count` nodes of a type to the extents.
  void bound_new_nodes(const Schema& schema, uint32_t type, uint64_t count,
                       BatchExtents& extents) const;
  // Upper bounds on a batch's contents, ignoring max_batch_bytes.
  BatchExtents extents(const Schema& schema) const;
  // The most nodes, of all types, that the fanouts ask for. LABOR may draw more, but seldom does.
  uint64_t usual_batch_nodes(const Schema& schema) const;
};

v1::LoaderPlan to_message(const LoaderPlan& plan);
LoaderPlan from_message(const v1::LoaderPlan& message);

}  // namespace graphfeed
