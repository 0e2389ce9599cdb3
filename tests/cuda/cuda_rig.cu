#include <cuda_runtime.h>

#include "rig.h"

namespace graphfeed::cuda::rig {
namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream); }

}  // namespace

Stream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

std::byte* allocate_pinned(uint64_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  return static_cast<std::byte*>(memory);
}

void upload(Stream stream, std::byte* to, const std::byte* from, uint64_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, native(stream)));
}

void download(Stream stream, std::byte* to, const std::byte* from, uint64_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, native(stream)));
}

void stall(Stream stream) {
  constexpr long long kCycles = 10'000'000;  // Some milliseconds.
  spin<<<1, 1, 0, native(stream)>>>(kCycles);
  check(cudaGetLastError());
}

}  // namespace graphfeed::cuda::rig
