#include <algorithm>
#include <vector>

#include "rig.h"
#include "simulated_device.h"

namespace graphfeed::cuda::rig {

Stream create_stream() { return SimulatedGpu::instance().create_stream(); }

std::byte* allocate_pinned(uint64_t bytes) {
  static std::deque<std::vector<std::byte>> kept;
  return kept.emplace_back(bytes).data();
}

void upload(Stream stream, std::byte* to, const std::byte* from, uint64_t bytes) {
  SimulatedGpu::instance().enqueue(stream, [=] { std::copy_n(from, bytes, to); });
}

void download(Stream stream, std::byte* to, const std::byte* from, uint64_t bytes) {
  upload(stream, to, from, bytes);
}

// Every stream here is as slow as it may be.
void stall(Stream) {}

}  // namespace graphfeed::cuda::rig
