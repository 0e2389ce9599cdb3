#pragma once

#include "device.h"

// What the checks and the benchmark need of a GPU, beyond what the product does. One of cuda_rig.cu
// and simulated_rig.cc is linked in.
namespace graphfeed::cuda::rig {

Stream create_stream();
// Memory from the driver's own allocator, which lasts as long as the process.
std::byte* allocate_pinned(uint64_t bytes);
// These two are bare calls of cudaMemcpyAsync.
void upload(Stream stream, std::byte* to, const std::byte* from, uint64_t bytes);
void download(Stream stream, std::byte* to, const std::byte* from, uint64_t bytes);
// Keeps the stream busy, so that work which does not wait for it overtakes it.
void stall(Stream stream);

}  // namespace graphfeed::cuda::rig
