#include "graphfeed/sampler/batch/seeder.h"

#include <algorithm>

#include "graphfeed/sampler/batch/negatives.h"
#include "graphfeed/sampler/kernels/numbers.h"

namespace graphfeed {

template <typename Index>
void Seeder<Index>::add_seeds(const LoaderPlan& plan, const SeedTable& seeds, const EdgeView& view,
                              uint64_t epoch, uint64_t step) {
  const std::vector<uint64_t> rows =
      plan.schedule.select(seeds.size(), plan.shuffle_key(epoch), step);
  if (plan.batch.links) {
    draft_.cost += read_links(draft_.book, plan, seeds, rows, gather_, links_);
    draft_.cost += draw_negatives(cluster_, stored_, view, plan, epoch, step, links_);
    for (uint32_t relation = 0; relation < links_.size(); ++relation) {
      add_links(plan, relation);
      exclude(plan, relation);
    }
    for (auto& edges : draft_.excluded) edges.index();
    return;
  }
  node_seeds_.assign(draft_.nodes.size(), {});
  for (const uint64_t row : rows) {
    NodeSeeds& own = node_seeds_[seeds[row].owner];
    own.nodes.push_back(seeds[row].index);
    own.input_positions.push_back(seeds[row].input_position);
    if (plan.timed()) own.times.push_back(seeds.time(row));
  }
  for (uint32_t type = 0; type < node_seeds_.size(); ++type) add_node_seeds(plan, type);
}

template <typename Index>
uint32_t Seeder<Index>::add_times(const LoaderPlan& plan, TensorKey key,
                                  std::span<const int64_t> times) {
  if (!plan.timed()) return 0;
  const bool floats = plan.batch.time_dtype == DType::kFloat64;
  std::ranges::transform(times, draft_.writer->add_integers(key, times.size()),
                         [&](int64_t time) { return floats ? flip_time_bits(time) : time; });
  draft_.seed_times.insert(draft_.seed_times.end(), times.begin(), times.end());
  return draft_.seed_times.size() - times.size();
}

template <typename Index>
template <typename Nodes>
void Seeder<Index>::add_nodes(uint32_t type, const Nodes& nodes, uint32_t first_seed,
                              uint64_t per_seed, int64_t* positions) {
  narrowed_.assign(nodes.begin(), nodes.end());
  seed_numbers_.resize(draft_.seed_times.empty() ? 0 : nodes.size());
  for (uint64_t i = 0; i < seed_numbers_.size(); ++i) seed_numbers_[i] = first_seed + i / per_seed;
  draft_.nodes[type].add(narrowed_, seed_numbers_, positions);
}

template <typename Index>
void Seeder<Index>::add_node_seeds(const LoaderPlan& plan, uint32_t type) {
  const NodeSeeds& own = node_seeds_[type];
  const std::span<const Index> nodes = own.nodes;
  draft_.write_user_ids({TensorRole::kSeeds, type}, nodes);
  draft_.write({TensorRole::kInputIndex, type}, own.input_positions);
  const uint32_t first_seed = add_times(plan, {TensorRole::kSeedTimes, type}, own.times);
  add_nodes(type, nodes, first_seed, 1,
            draft_.writer->add_integers({TensorRole::kSeedIndex, type}, nodes.size()));
  for (const uint32_t label : plan.batch.labels[type])
    draft_.select({TensorRole::kLabel, type, 0, label}, ColumnKind::kNodeFeature, nodes);
}

template <typename Index>
void Seeder<Index>::add_links(const LoaderPlan& plan, uint32_t relation) {
  const Links& links = links_[relation];
  const RelationSchema& schema = draft_.book.schema().relations[relation];
  BatchWriter& writer = *draft_.writer;
  draft_.write({TensorRole::kLinkSeeds, relation}, links.ids);
  draft_.write({TensorRole::kLinkInputIndex, relation}, links.input_positions);
  for (const uint32_t label : plan.batch.edge_labels[relation]) {
    draft_.select({TensorRole::kLinkLabel, relation, 0, label}, ColumnKind::kEdgeFeature,
                  std::span<const EdgeIndex>(links.edges));
  }
  const uint32_t first_seed = add_times(plan, {TensorRole::kLinkTimes, relation}, links.times);
  int64_t* pairs = writer.add_integers({TensorRole::kPairs, relation}, 2 * links.size());
  add_nodes(schema.source_type, links.sources, first_seed, 1, pairs);
  add_nodes(schema.destination_type, links.destinations, first_seed, 1, pairs + links.size());

  const uint64_t count = plan.batch.negatives;
  if (count == 0) return;
  int64_t* negatives = nullptr;
  if (plan.shares_negatives()) {
    negatives = writer.add_integers({TensorRole::kNegativeNodes, relation}, links.negatives.size());
  } else {
    negatives =
        writer.add_integers({TensorRole::kNegativePairs, relation}, 2 * links.negatives.size());
    for (uint64_t link = 0; link < links.size(); ++link)
      negatives = std::fill_n(negatives, count, pairs[link]);
  }
  add_nodes(schema.destination_type, links.negatives, first_seed, count, negatives);
  if (plan.shares_negatives() && !plan.links.negatives().strict()) return;
  std::ranges::copy(std::as_bytes(std::span(links.valid)),
                    writer.add({TensorRole::kNegativeValid, relation}, links.valid.size(), 1));
}

template <typename Index>
void Seeder<Index>::exclude(const LoaderPlan& plan, uint32_t relation) {
  const Links& links = links_[relation];
  const auto& places = plan.links.relations(static_cast<int>(relation));
  for (uint64_t i = 0; i < links.size(); ++i) {
    const int64_t time = plan.timed() ? links.times[i] : 0;
    for (const uint32_t same : places.excluded_in())
      draft_.excluded[same].add(links.sources[i], links.destinations[i], time);
    for (const uint32_t reverse : places.excluded_reversed_in())
      draft_.excluded[reverse].add(links.destinations[i], links.sources[i], time);
  }
}

template class Seeder<uint32_t>;
template class Seeder<uint64_t>;

}  // namespace graphfeed
