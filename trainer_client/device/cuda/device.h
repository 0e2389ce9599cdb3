#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "row_assembly.h"

// This folder uses nothing else of Graphfeed's, so that it builds with only CMake and nvcc.
namespace graphfeed::cuda {

// Raise it with any change to Device or RowAssembly, since a user may have built the module apart.
constexpr int kInterfaceVersion = 2;

class DeviceError : public std::runtime_error {
 public:
  enum class Cause { kNoDevice, kNoMemory, kFailure };

  DeviceError(Cause cause, const std::string& message) : runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

using Stream = void*;                 // A cudaStream_t. Null is the default stream.
using Event = std::shared_ptr<void>;  // It happens once the work before it in its stream is done.

// What the rest of this folder needs of a GPU. Thread-safe. Only `finish` is meant to block, though
// the driver may in the calls on memory.
class Device {
 public:
  virtual ~Device() = default;

  // As DLPack numbers them.
  virtual int32_t kind() const = 0;
  virtual int32_t index() const = 0;

  // Null if there is no room.
  virtual std::byte* allocate(uint64_t bytes) = 0;
  virtual void free(std::byte* memory) noexcept = 0;
  virtual uint64_t free_bytes() = 0;

  // Page-locks memory of the host. Returns why that failed, or nothing.
  virtual std::string lock(const std::byte* pages, uint64_t bytes) = 0;
  virtual void unlock(const std::byte* pages) noexcept = 0;

  // Its own, on which the next two work. It does not wait for the default stream.
  virtual Stream upload_stream() const = 0;
  // The source lies within one locked range, or within none.
  virtual void upload(std::byte* to, const std::byte* from, uint64_t bytes) = 0;
  virtual void assemble(const RowAssembly& job) = 0;

  virtual Event record(Stream stream) = 0;
  // Holds the stream's later work back, and not the caller.
  virtual void wait(Stream stream, const Event& event) = 0;
  virtual bool is_done(const Event& event) = 0;
  // It returns, too, if the device has failed.
  virtual void finish(const Event& event) noexcept = 0;
};

}  // namespace graphfeed::cuda

// The entry points of graphfeed-cuda.so. The caller owns the device.
extern "C" [[gnu::visibility("default")]] int graphfeed_interface_version();
extern "C" [[gnu::visibility("default")]] graphfeed::cuda::Device* graphfeed_open_device(int index);
