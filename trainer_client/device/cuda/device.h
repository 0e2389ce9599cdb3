#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "row_assembly.h"

// This folder uses nothing else of Graphfeed's, so that it builds with only CMake and nvcc.
namespace graphfeed::cuda {

// Increase this with any change to Device or RowAssembly, since a user may have built the module
// separately.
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
using Event = std::shared_ptr<void>;  // Happens once the earlier work in its stream is done.

// The GPU operations that the rest of this folder needs. Thread-safe. Only finish() is meant to
// block, though the driver may also block in the calls that manage memory.
class Device {
 public:
  virtual ~Device() = default;

  // The device's type, as DLPack numbers it.
  virtual int32_t kind() const = 0;
  virtual int32_t index() const = 0;

  // Null if there is no room.
  virtual std::byte* allocate(uint64_t bytes) = 0;
  virtual void free(std::byte* memory) noexcept = 0;
  virtual uint64_t free_bytes() = 0;

  // Page-locks host memory. Returns the reason if that fails, and otherwise an empty string.
  virtual std::string lock(const std::byte* pages, uint64_t bytes) = 0;
  virtual void unlock(const std::byte* pages) noexcept = 0;

  // The stream on which upload() and assemble() run. It does not wait for the default stream.
  virtual Stream upload_stream() const = 0;
  // The source must lie within one locked range, or outside all of them.
  virtual void upload(std::byte* to, const std::byte* from, uint64_t bytes) = 0;
  virtual void assemble(const RowAssembly& job) = 0;

  virtual Event record(Stream stream) = 0;
  // Makes the stream's later work wait for the event. The caller does not block.
  virtual void wait(Stream stream, const Event& event) = 0;
  virtual bool is_done(const Event& event) = 0;
  // Blocks until the event has happened, or until the device has failed.
  virtual void finish(const Event& event) noexcept = 0;
};

}  // namespace graphfeed::cuda

// The entry points of graphfeed-cuda.so. The caller owns the device.
extern "C" [[gnu::visibility("default")]] int graphfeed_interface_version();
extern "C" [[gnu::visibility("default")]] graphfeed::cuda::Device* graphfeed_open_device(int index);
