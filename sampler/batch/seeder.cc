#include "graphfeed/sampler/batch/seeder.h"

#include <algorithm>

#include "graphfeed/sampler/batch/negatives.h"
#include "graphfeed/sampler/kernels/numbers.h"

namespace graphfeed {

template <typename Index>
void Seeder<Index>::add_seeds(const EdgeView& view, const BatchSeeds& seeds) {
  const LoaderPlan& plan = draft_.plan();
  seed_count_ = 0;
  if (plan.batch.links) {
    draft_.cost += read_links(draft_.book, plan, seeds, gather_, links_);
    draft_.cost += draw_negatives(cluster_, stored_, view, plan, seeds.epoch, seeds.step, links_);
    for (uint32_t relation = 0; relation < links_.size(); ++relation) add_links(relation);
  } else {
    static const SeedGroup kNone;
    for (uint32_t type = 0; type < draft_.nodes.size(); ++type)
      add_node_seeds(type, seeds.groups.contains(type) ? seeds.groups.at(type) : kNone);
  }
  if (plan.batch.links || !seeds.excluded.empty()) exclude(seeds);
  draft_.end_hop();
}

template <typename Index>
void Seeder<Index>::add_times(TensorKey key, std::span<const int64_t> times) {
  if (!draft_.plan().timed()) return;
  const bool floats = draft_.plan().batch.time_dtype == DType::kFloat64;
  std::ranges::transform(times, draft_.add(key, times.size()),
                         [&](int64_t time) { return floats ? flip_time_bits(time) : time; });
  draft_.seed_times.insert(draft_.seed_times.end(), times.begin(), times.end());
}

template <typename Index>
template <typename Nodes>
void Seeder<Index>::add_nodes(uint32_t type, const Nodes& nodes, uint32_t first_seed,
                              uint64_t per_seed, int64_t* positions) {
  narrowed_.assign(nodes.begin(), nodes.end());
  seed_numbers_.resize(draft_.plan().per_seed() ? nodes.size() : 0);
  for (uint64_t i = 0; i < seed_numbers_.size(); ++i) seed_numbers_[i] = first_seed + i / per_seed;
  draft_.nodes[type].add(narrowed_, seed_numbers_, positions);
}

template <typename Index>
void Seeder<Index>::add_node_seeds(uint32_t type, const SeedGroup& group) {
  narrowed_.assign(group.indexes.begin(), group.indexes.end());
  draft_.write_user_ids({TensorRole::kSeeds, type}, narrowed_);
  draft_.write({TensorRole::kInputIndex, type}, group.input_positions);
  add_times({TensorRole::kSeedTimes, type}, group.times);
  const uint32_t first_seed = std::exchange(seed_count_, seed_count_ + group.indexes.size());
  add_nodes(type, group.indexes, first_seed, 1,
            draft_.add({TensorRole::kSeedIndex, type}, group.indexes.size()));
  draft_.select_features({TensorRole::kLabel, type}, std::span(group.indexes));
}

template <typename Index>
void Seeder<Index>::add_links(uint32_t relation) {
  const LoaderPlan& plan = draft_.plan();
  const Links& links = links_[relation];
  const RelationSchema& schema = draft_.book.schema().relations[relation];
  draft_.write({TensorRole::kLinkSeeds, relation}, links.ids);
  draft_.write({TensorRole::kLinkInputIndex, relation}, links.input_positions);
  draft_.select_features({TensorRole::kLinkLabel, relation}, std::span(links.edges));
  add_times({TensorRole::kLinkTimes, relation}, links.times);
  const uint32_t first_seed = std::exchange(seed_count_, seed_count_ + links.size());
  int64_t* pairs = draft_.add({TensorRole::kPairs, relation}, 2 * links.size());
  add_nodes(schema.source_type, links.sources, first_seed, 1, pairs);
  add_nodes(schema.destination_type, links.destinations, first_seed, 1, pairs + links.size());

  const uint64_t per_row = plan.batch.negatives;
  if (per_row == 0) return;
  const uint64_t count = links.negatives.size();
  int64_t* destinations = nullptr;
  if (plan.batch.shared_negatives) {
    destinations = draft_.add({TensorRole::kNegativeNodes, relation}, count);
  } else {
    int64_t* sources = draft_.add({TensorRole::kNegativePairs, relation}, 2 * count);
    destinations = sources + count;
    add_nodes(schema.source_type, links.negative_sources, first_seed, per_row, sources);
    for (uint64_t link = 0; links.negative_sources.empty() && link < count / per_row; ++link)
      sources = std::fill_n(sources, per_row, pairs[link]);
  }
  add_nodes(schema.destination_type, links.negatives, first_seed, per_row, destinations);
  if (plan.batch.shared_negatives && !plan.options.negatives().strict()) return;
  std::ranges::copy(links.valid, reinterpret_cast<uint8_t*>(draft_.add(
                                     {TensorRole::kNegativeValid, relation}, links.valid.size())));
}

template <typename Index>
void Seeder<Index>::exclude(const BatchSeeds& seeds) {
  const LoaderPlan& plan = draft_.plan();
  const auto add_copies = [&](const ExcludedEdge& edge, auto add) {
    const auto& places = plan.links.relations(static_cast<int>(edge.relation));
    const auto add_to = [&](uint32_t relation, NodeIndex source, NodeIndex destination) {
      (draft_.excluded({relation}).*add)(source, destination, edge.time);
      if (draft_.view().has({relation, true}))
        (draft_.excluded({relation, true}).*add)(destination, source, edge.time);
    };
    for (const uint32_t same : places.excluded_in()) add_to(same, edge.source, edge.destination);
    for (const uint32_t reverse : places.excluded_reversed_in())
      add_to(reverse, edge.destination, edge.source);
  };
  if (plan.batch.links && plan.options.exclude() != v1::RegisterLoaderRequest::EXCLUDE_NONE) {
    for (uint32_t relation = 0; relation < links_.size(); ++relation) {
      const Links& links = links_[relation];
      for (uint64_t i = 0; i < links.size(); ++i) {
        add_copies(
            {relation, links.sources[i], links.destinations[i], plan.timed() ? links.times[i] : 0},
            &ExcludedEdges<Index>::add);
      }
    }
  }
  for (const ExcludedEdge& edge : seeds.excluded)
    add_copies(edge, &ExcludedEdges<Index>::add_for_all_seeds);
  draft_.index_exclusions();
}

template class Seeder<uint32_t>;
template class Seeder<uint64_t>;

}  // namespace graphfeed
