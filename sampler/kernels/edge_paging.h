#pragma once

#include "graphfeed/sampler/kernels/neighbor_picker.h"

// For edges that do not fit in memory. A fault waits for one page, and a disk that has many reads
// at once is several times faster, so these ask for all the pages that are about to be read.
namespace graphfeed {

// What pick_neighbors() will read.
template <typename Index>
void page_in_edges(const EdgeView& view, const Frontier<Index>& frontier);

template <typename Index>
void page_in_ids(std::span<const UserId> ids, std::span<const Index> nodes);

}  // namespace graphfeed
