#pragma once

#include "binding.h"
#include "graphfeed/trainer_client/loader/batch_view.h"

// The attributes of to_pyg() that there are for each relation, straight from the bytes of a batch
// on the host. _pyg.py and _pyg_links.py make the same from tensors, which takes many times as
// long.
namespace graphfeed::python {

// Of one node type: its number of nodes, how many of those are seeds, and its `seed_index` if a
// seed is repeated.
using PygNodes = std::tuple<int64_t, int64_t, std::optional<InputIds>>;

// Two lists by relation: of dicts with `edge_index`, `num_sampled_edges` and maybe `e_id`, and of
// the edges' features by name.
nb::tuple join_hops_for_pyg(const client::BatchView& batch, const std::vector<PygNodes>& nodes,
                            bool blocks, bool edge_ids);

// For each relation of the links, with the links first and then the negatives that were found: the
// pairs, float32 labels of 1 and 0, the times or None, and the number of links.
nb::list join_negatives_for_pyg(const client::BatchView& batch);

// An array for the caller to fill. It is apart from all others, so that one that is kept holds no
// more than its own memory.
template <typename T>
std::pair<Array, T*> allocate_array(DType dtype, std::vector<int64_t> shape) {
  Array array{dtype, std::move(shape)};
  void* data = ::operator new(array.byte_count());
  array.owner = std::shared_ptr<void>(data, [](void* memory) { ::operator delete(memory); });
  array.data = static_cast<const std::byte*>(data);
  return {std::move(array), static_cast<T*>(data)};
}

}  // namespace graphfeed::python
