#pragma once

#include "graphfeed/sampler/batch/expansion.h"

// The expansions, each in a file of this folder. docs/reference/sampling.md and
// docs/guides/walks.md give their rules.
namespace graphfeed {

// Draws edges hop by hop, with a fanout for each hop and relation.
const Expansion& hop_expansion();
// Walks from each seed.
const Expansion& walk_expansion();
// Hop by hop, joins each node to the nodes that its short walks visit most.
const Expansion& visit_expansion();

// The next two run after one of the above. They add a last hop, with no new nodes and all the
// edges.
//
// The drawn edges and their reverses.
const Expansion& bidirectional_hop();
// Every edge among the batch's nodes.
const Expansion& induced_hop();

}  // namespace graphfeed
