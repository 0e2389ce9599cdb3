#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

#include "device.h"

namespace graphfeed::cuda {
namespace {

using Cause = DeviceError::Cause;

constexpr int32_t kDlpackCuda = 2;
constexpr uint64_t kBlockThreads = 256;
// Enough to fill the memory's bandwidth, and few enough to leave room for the model's kernels.
constexpr uint64_t kBlocksPerMultiprocessor = 4;

// Clears CUDA's last error, so that a handled error is not reported again by the next launch.
cudaError_t taken(cudaError_t result) {
  if (result != cudaSuccess) cudaGetLastError();
  return result;
}

void check(cudaError_t result, const std::string& what, Cause cause = Cause::kFailure) {
  if (taken(result) != cudaSuccess)
    throw DeviceError(cause, what + ": " + cudaGetErrorString(result));
}

// As CUDA numbers them: 12040 is 12.4.
std::string name_of_version(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// A runtime works under every driver for its major version, and under later ones.
void check_driver_version(int version) {
  constexpr int kMajor = CUDART_VERSION / 1000;
  if (version / 1000 >= kMajor) return;
  const std::string needed = kMajor == 11   ? "NVIDIA driver 450"
                             : kMajor == 12 ? "NVIDIA driver 525"
                             : kMajor == 13 ? "NVIDIA driver 580"
                                            : "a driver for CUDA " + std::to_string(kMajor);
  throw DeviceError(Cause::kNoDevice,
                    "graphfeed-cuda.so was built with CUDA " + name_of_version(CUDART_VERSION) +
                        " and needs " + needed + " or later, but this driver is for CUDA " +
                        name_of_version(version) +
                        "; update the driver, or build the module with a toolkit that the driver "
                        "supports and name it in GRAPHFEED_CUDA_MODULE");
}

// The driver's functions. They are found at run time, so that the module loads without a driver.
struct Driver {
  Driver() {
    void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
      throw DeviceError(Cause::kNoDevice, std::string("there is no NVIDIA driver: ") + dlerror());
    get_context = reinterpret_cast<decltype(get_context)>(dlsym(library, "cuCtxGetCurrent"));
    set_context = reinterpret_cast<decltype(set_context)>(dlsym(library, "cuCtxSetCurrent"));
    const auto get_version =
        reinterpret_cast<CUresult (*)(int*)>(dlsym(library, "cuDriverGetVersion"));
    int version = 0;
    if (!get_context || !set_context || !get_version || get_version(&version) != CUDA_SUCCESS)
      throw DeviceError(Cause::kNoDevice, "libcuda.so.1 is not an NVIDIA driver");
    check_driver_version(version);
  }

  CUresult (*get_context)(CUcontext*);
  CUresult (*set_context)(CUcontext);
};

// Makes a GPU current for a scope. PyTorch uses the thread's current device too, so the earlier
// context is restored. Restoring it with cudaSetDevice would create a context on GPU 0, and use
// memory there, for a thread that had none.
class OnDevice {
 public:
  OnDevice(const Driver& driver, int index) : driver_(driver) {
    driver_.get_context(&earlier_);
    // A failure shows in the call that follows.
    taken(cudaSetDevice(index));
    // Otherwise these calls would spoil another thread's capture of a CUDA graph.
    taken(cudaThreadExchangeStreamCaptureMode(&mode_));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

  ~OnDevice() {
    taken(cudaThreadExchangeStreamCaptureMode(&mode_));
    driver_.set_context(earlier_);
  }

 private:
  const Driver& driver_;
  CUcontext earlier_ = nullptr;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

template <typename Move>
__global__ void assemble_rows(RowAssembly job) {
  assemble_share<Move>(job, uint64_t{blockIdx.x} * blockDim.x + threadIdx.x,
                       uint64_t{gridDim.x} * blockDim.x);
}

struct Launch {
  template <typename Move>
  void operator()(Move) const {
    const uint64_t units = job.rows * units_in_row<Move>(job.format);
    const uint64_t blocks = std::min((units + kBlockThreads - 1) / kBlockThreads, most_blocks);
    if (blocks == 0) return;
    assemble_rows<Move><<<static_cast<unsigned>(blocks), kBlockThreads, 0, stream>>>(job);
  }

  RowAssembly job;
  uint64_t most_blocks;
  cudaStream_t stream;
};

cudaEvent_t native(const Event& event) { return static_cast<cudaEvent_t>(event.get()); }

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) : index_(index) {
    int count = 0;
    check(cudaGetDeviceCount(&count),
          "no GPU can be used with CUDA " + name_of_version(CUDART_VERSION), Cause::kNoDevice);
    if (index < 0 || index >= count) {
      throw DeviceError(Cause::kNoDevice, "there is no GPU " + std::to_string(index) +
                                              " (valid: 0 to " + std::to_string(count - 1) + ")");
    }
    const OnDevice scope(driver_, index_);
    check(cudaSetDevice(index), "the GPU cannot be used", Cause::kNoDevice);
    cudaFuncAttributes unused{};
    check(cudaFuncGetAttributes(&unused, assemble_rows<Copy<uint8_t, 1>>),
          "this build has no code for the GPU", Cause::kNoDevice);
    check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, index),
          "the GPU cannot be used");
    // The model waits for this stream's kernel, so that kernel gets priority over the model's.
    int lowest = 0;
    int highest = 0;
    check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "cannot create a stream");
    check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, highest),
          "cannot create a stream");
  }

  ~CudaDevice() override {
    const OnDevice scope(driver_, index_);
    taken(cudaStreamDestroy(stream_));
  }

  int32_t kind() const override { return kDlpackCuda; }
  int32_t index() const override { return index_; }

  std::byte* allocate(uint64_t bytes) override {
    const OnDevice scope(driver_, index_);
    void* memory = nullptr;
    const cudaError_t result = taken(cudaMalloc(&memory, bytes));
    if (result == cudaErrorMemoryAllocation) return nullptr;
    check(result, "cannot allocate on the GPU");
    return static_cast<std::byte*>(memory);
  }

  void free(std::byte* memory) noexcept override {
    const OnDevice scope(driver_, index_);
    taken(cudaFree(memory));
  }

  uint64_t free_bytes() override {
    const OnDevice scope(driver_, index_);
    size_t available = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "cannot ask the GPU for its free memory");
    return available;
  }

  std::string lock(const std::byte* pages, uint64_t bytes) override {
    const OnDevice scope(driver_, index_);
    const cudaError_t result =
        taken(cudaHostRegister(const_cast<std::byte*>(pages), bytes, cudaHostRegisterDefault));
    return result == cudaSuccess ? "" : cudaGetErrorString(result);
  }

  void unlock(const std::byte* pages) noexcept override {
    const OnDevice scope(driver_, index_);
    taken(cudaHostUnregister(const_cast<std::byte*>(pages)));
  }

  Stream upload_stream() const override { return stream_; }

  void upload(std::byte* to, const std::byte* from, uint64_t bytes) override {
    const OnDevice scope(driver_, index_);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_),
          "cannot copy to the GPU");
  }

  void assemble(const RowAssembly& job) override {
    const OnDevice scope(driver_, index_);
    with_widest_move(job.format, Launch{job, kBlocksPerMultiprocessor * multiprocessors_, stream_});
    check(cudaGetLastError(), "cannot launch a kernel");
  }

  Event record(Stream stream) override {
    const OnDevice scope(driver_, index_);
    cudaEvent_t created = nullptr;
    // A thread that waits for the event sleeps rather than spins, as the samplers need the cores.
    check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming | cudaEventBlockingSync),
          "cannot create an event");
    Event event(created, [driver = driver_, index = index_, process = getpid()](cudaEvent_t owned) {
      if (getpid() != process) return;  // CUDA does not survive a fork.
      const OnDevice later(driver, index);
      taken(cudaEventDestroy(owned));
    });
    check(cudaEventRecord(created, static_cast<cudaStream_t>(stream)), "cannot record an event");
    return event;
  }

  void wait(Stream stream, const Event& event) override {
    const OnDevice scope(driver_, index_);
    check(cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), native(event)),
          "a stream cannot wait for an event");
  }

  bool is_done(const Event& event) override {
    const OnDevice scope(driver_, index_);
    const cudaError_t result = taken(cudaEventQuery(native(event)));
    if (result == cudaErrorNotReady) return false;
    check(result, "the GPU has failed");
    return true;
  }

  void finish(const Event& event) noexcept override {
    const OnDevice scope(driver_, index_);
    taken(cudaEventSynchronize(native(event)));
  }

 private:
  const Driver driver_;
  const int index_;
  int multiprocessors_ = 0;
  cudaStream_t stream_ = nullptr;
};

}  // namespace
}  // namespace graphfeed::cuda

graphfeed::cuda::Device* graphfeed_open_device(int index) {
  return new graphfeed::cuda::CudaDevice(index);
}

int graphfeed_interface_version() { return graphfeed::cuda::kInterfaceVersion; }
