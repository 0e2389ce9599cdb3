#pragma once

#include "graphfeed/common/random.h"
#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/kernels/draws.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

// A 32-bit hash of a source's ID, which can be stored beside each edge and read sequentially.
constexpr uint32_t fingerprint_of(UserId source) { return derive(0, source) >> 32; }

// How far the sources have moved from one hop key to the next. Each source has a fixed phase below
// 2^32, and takes its random number from `next_key` once `turned` exceeds that phase.
struct LayerDrift {
  uint64_t next_key = 0;
  uint32_t turned = 0;
};

void prefetch_for_layer(const Candidates& list);

// LABOR-0 (Balin and Çatalyürek, 2023). A source has one random number for the whole hop, and a
// node takes the edges whose number is below fanout / degree, so nodes tend to take the same
// sources. Appends the chosen positions. The list must have fingerprints, and more open edges than
// the fanout.
void draw_layer(const DrawRule& rule, LayerDrift drift, const Candidates& list, SimdLevel level,
                Scratch<uint64_t>& positions);

}  // namespace graphfeed
