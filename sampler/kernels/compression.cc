#include "graphfeed/sampler/kernels/compression.h"

#include <algorithm>
#include <utility>

#include "graphfeed/common/simd.h"

namespace graphfeed {

void EdgeCompressor::by_destination(const Edges& edges, std::span<int64_t> offsets) {
  int64_t edge = 0;
  for (int64_t node = 0; node < std::ssize(offsets); ++node) {
    while (edge < std::ssize(edges.destinations) && edges.destinations[edge] < node) ++edge;
    stream_store(&offsets[node], edge);
  }
}

void EdgeCompressor::by_source(const Edges& edges, std::span<int64_t> offsets, int64_t* out) {
  const uint64_t count = edges.sources.size();
  next_.assign(offsets.size(), 0);
  for (const int64_t source : edges.sources) ++next_[source];
  uint32_t total = 0;
  for (size_t node = 0; node < offsets.size(); ++node) {
    stream_store(&offsets[node], total);
    total += std::exchange(next_[node], total);
  }
  sorted_.resize(count);
  for (uint64_t edge = 0; edge < count; ++edge)
    sorted_[next_[edges.sources[edge]]++] =
        static_cast<uint64_t>(edges.destinations[edge]) << 32 | edge;
  for (uint64_t i = 0; i < count; ++i)
    stream_store(out + i, static_cast<int64_t>(sorted_[i] >> 32));
  for (uint64_t i = 0; i < count; ++i)
    stream_store(out + count + i, static_cast<uint32_t>(sorted_[i]));
}

}  // namespace graphfeed
