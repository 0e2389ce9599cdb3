#pragma once

#include <map>

#include "graphfeed/trainer_client/loader/batch_view.h"

namespace graphfeed::client {

// Copies the few values that decide the sizes of to_pyg()'s and to_dgl()'s tensors. With these
// copies on the host, neither conversion has to wait for the device.
//
// The copy under an edge index's key has only the destinations of its first edges: the edges into
// seeds, if a seed is repeated, and in the blocks layout the edges into nodes that more than one
// hop expands.
std::map<TensorKey, Array> make_host_copies(const BatchView& on_host);

}  // namespace graphfeed::client
