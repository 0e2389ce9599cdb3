#pragma once

#include "binding.h"
#include "graphfeed/trainer_client/loader/batch_view.h"

// Builds to_pyg()'s attributes for each relation straight from the bytes of a batch on the host.
// _pyg.py and _pyg_links.py build the same attributes from tensors, which takes many times as long.
namespace graphfeed::python {

// For one node type: its number of nodes, how many of those are seeds, and its `seed_index` if a
// seed is repeated.
using PygNodes = std::tuple<int64_t, int64_t, std::optional<InputIds>>;

// Returns two lists, each with a dict for each relation. The first dicts have `edge_index`,
// `num_sampled_edges` and maybe `e_id`. The second have the edge features by name.
nb::tuple join_hops_for_pyg(const client::BatchView& batch, const std::vector<PygNodes>& nodes,
                            bool blocks, bool edge_ids);

// Returns a tuple for each relation that has links: the pairs, float32 labels of 1 and 0, the times
// or None, and the number of links. The links come first, and then the valid negatives.
nb::list join_negatives_for_pyg(const client::BatchView& batch);

// Allocates an array for the caller to fill. It is a separate allocation, so that keeping it does
// not keep other arrays' memory alive.
template <typename T>
std::pair<Array, T*> allocate_array(DType dtype, std::vector<int64_t> shape) {
  Array array{dtype, std::move(shape)};
  void* data = ::operator new(array.byte_count());
  array.owner = std::shared_ptr<void>(data, [](void* memory) { ::operator delete(memory); });
  array.data = static_cast<const std::byte*>(data);
  return {std::move(array), static_cast<T*>(data)};
}

}  // namespace graphfeed::python
