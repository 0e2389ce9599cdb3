#pragma once

#include <cstdint>
#include <span>

#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

// Writes a hop's edges as compressed sparse columns and rows. Its memory is reused.
class EdgeCompressor {
 public:
  // There must be fewer than 2^32 edges, sorted by destination.
  struct Edges {
    std::span<const int64_t> sources;
    std::span<const int64_t> destinations;
  };

  // `offsets` gets where each destination's edges start, and then their total.
  static void by_destination(const Edges& edges, std::span<int64_t> offsets);
  // Likewise for each source. `out` gets the edges' destinations in order of source, followed by
  // the edges' original positions.
  void by_source(const Edges& edges, std::span<int64_t> offsets, int64_t* out);

 private:
  // Narrow types, so that more of these randomly accessed arrays stay in the cache.
  Scratch<uint32_t> next_;
  Scratch<uint64_t> sorted_;
};

}  // namespace graphfeed
