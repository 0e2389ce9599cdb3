#pragma once

#include "graphfeed/sampler/batch/expansion.h"

// Each has a file of its own here. docs/reference/sampling.md and docs/guides/walks.md give their rules.
namespace graphfeed {

// Draws edges hop by hop, with a fanout for each hop and relation.
const Expansion& hop_expansion();
// Walks from each seed.
const Expansion& walk_expansion();
// Hop by hop, joins each node to those that its short walks visit most.
const Expansion& visit_expansion();

// These two follow one of the above, with a last hop that adds no node and has all the edges.
// The drawn edges, and each of them turned round.
const Expansion& bidirectional_hop();
// Every edge among the batch's nodes.
const Expansion& induced_hop();

}  // namespace graphfeed
