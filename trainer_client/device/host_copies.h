#pragma once

#include <map>

#include "graphfeed/trainer_client/loader/batch_view.h"

namespace graphfeed::client {

// The few values that decide the sizes of to_pyg()'s and to_dgl()'s tensors. With copies of these
// on the host, neither has to wait for the device.
//
// Under an edge index's key are just the destinations of its first edges: those into seeds, if a
// seed is repeated, and in blocks those into nodes that more than one hop expands.
std::map<TensorKey, Array> make_host_copies(const BatchView& on_host);

}  // namespace graphfeed::client
