#include "graphfeed/trainer_client/device/host_copies.h"

#include <algorithm>

namespace graphfeed::client {
namespace {

Array copy_of(const Array& view) {
  return make_array(view.dtype, std::vector(view.bytes().begin(), view.bytes().end()), view.shape);
}

// How many nodes of a type there are before each hop, and after the last.
std::span<const int64_t> node_counts(const BatchView& batch, uint32_t type) {
  const auto counts = batch.view({TensorRole::kNodeCounts, type}).values<int64_t>();
  require_of_batch(counts.size() == batch.schema()->batch.hops + 1,
                   "its node counts do not fit its hops");
  return counts;
}

bool repeats_a_seed(const BatchView& batch, uint32_t type) {
  return !batch.schema()->batch.links &&
         std::cmp_greater(batch.view({TensorRole::kSeedIndex, type}).rows(),
                          node_counts(batch, type).front());
}

std::optional<Array> leading_destinations(const BatchView& batch, TensorKey key) {
  const auto& [graph, contents] = *batch.schema();
  const uint32_t type = key.role == TensorRole::kVisitIndex
                            ? key.owner
                            : graph.relations.at(key.owner).destination_type;
  if (!contents.blocks && !repeats_a_seed(batch, type)) return std::nullopt;
  const uint32_t hop = contents.blocks && contents.hops > 2 ? contents.hops - 2 : 0;
  const auto ends = batch.view(key).values<int64_t>();
  const auto destinations = ends.subspan(ends.size() / 2);
  const auto end = std::ranges::lower_bound(destinations, node_counts(batch, type)[hop]);
  return make_array(DType::kInt64, std::vector(destinations.begin(), end));
}

}  // namespace

std::map<TensorKey, Array> make_host_copies(const BatchView& on_host) {
  using enum TensorRole;
  const bool has_negatives = on_host.schema()->batch.negatives > 0;
  std::map<TensorKey, Array> copies;
  for (const TensorKey key : on_host.keys()) {
    if (key.role == kEdgeIndex || key.role == kVisitIndex) {
      if (auto destinations = leading_destinations(on_host, key))
        copies[key] = *std::move(destinations);
    } else if (key.role == kSeedIndex
                   ? repeats_a_seed(on_host, key.owner)
                   : has_negatives && (key.role == kNegativeValid || key.role == kLinkLabel ||
                                       key.role == kLinkInputIndex)) {
      copies[key] = copy_of(on_host.view(key));
    }
  }
  return copies;
}

}  // namespace graphfeed::client
