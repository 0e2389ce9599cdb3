#pragma once

#include "graphfeed/common/random.h"
#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/kernels/draws.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

// Stands in for a source's ID, in a form that can lie beside each edge and be read in sequence.
constexpr uint32_t fingerprint_of(UserId source) { return derive(0, source) >> 32; }

// How far the sources have moved on from a hop's key to the next. Each has a fixed phase below
// 2^32, and takes its number from `next_key` once `turned` has passed that.
struct LayerDrift {
  uint64_t next_key = 0;
  uint32_t turned = 0;
};

void prefetch_for_layer(const Candidates& list);

// LABOR-0 (Balin and Çatalyürek, 2023). A source has one random number for the whole hop, and a
// node takes the edges whose number is below fanout / degree, so nodes tend to take the same
// sources. Appends the positions. The list has fingerprints, and more open edges than the fanout.
void draw_layer(const DrawRule& rule, LayerDrift drift, const Candidates& list, SimdLevel level,
                Scratch<uint64_t>& positions);

}  // namespace graphfeed
