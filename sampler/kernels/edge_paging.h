#pragma once

#include "graphfeed/sampler/kernels/neighbor_picker.h"

// Read-ahead for edges that do not fit in memory. A page fault waits for one page, whereas a disk
// is several times faster with many reads in flight. So these request all the pages that are about
// to be read.
namespace graphfeed {

// Requests the pages that pick_neighbors() will read.
template <typename Index>
void page_in_edges(const EdgeView& view, const Frontier<Index>& frontier);

template <typename Index>
void page_in_ids(std::span<const UserId> ids, std::span<const Index> nodes);

}  // namespace graphfeed
