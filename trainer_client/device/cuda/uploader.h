#pragma once

#include <sys/types.h>

#include <deque>
#include <optional>
#include <vector>

#include "buffer_pool.h"
#include "locked_pages.h"

// The order of events for one batch:
//
//   upload stream:    wait(buffer's last use), copy, [copied], assemble, [ready]
//   consumer stream:  wait(ready), the model's work, [buffer's last use]
//
// The slot's lease ends after `copied`. The last event is recorded when the batch's last tensor is
// dropped. The host waits only when it has run so far ahead that the ring would have no slot left.
namespace graphfeed::cuda {

// A batch on the device, or on its way there.
class Upload {
 public:
  Upload(std::shared_ptr<Device> device, const std::shared_ptr<BufferPool>& pool, uint64_t bytes);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload();

  const Device& device() const { return *device_; }
  // The uploaded batch, laid out as on the host.
  const std::byte* data() const { return buffer_->data(); }
  // The tensor assembled for the Uploader::Feature with this number.
  const std::byte* assembled(size_t feature) const { return data() + offsets_.at(feature); }

  // Makes `consumer` wait for the upload. Its work may then use the batch until this object is
  // destroyed. Call it once.
  void hand_to(Stream consumer);
  // After hand_to(): whether the consumer may keep the buffer. If not, the consumer must copy the
  // tensors that it needs, on its stream, and then destroy this object.
  bool is_lent() const { return is_lent_; }

 private:
  friend class Uploader;

  const std::shared_ptr<Device> device_;
  const std::weak_ptr<BufferPool> pool_;
  const pid_t process_;
  std::unique_ptr<Buffer> buffer_;
  std::vector<uint64_t> offsets_;
  Stream last_user_;
  Event ready_;
  bool is_lent_ = false;
};

// Copies one loader's batches to the device. Not thread-safe.
class Uploader {
 public:
  // A feature whose tensor must be assembled by the kernel. Offsets are from the batch's start.
  struct Feature {
    uint64_t rows = 0;
    RowFormat format;
    uint64_t uploaded_offset = 0;
    std::optional<uint64_t> places_offset;
    const std::byte* cached = nullptr;
  };

  // Each assembled tensor starts on a multiple of this, as PyTorch's own do.
  static constexpr uint64_t kAlignment = 512;

  Uploader(const std::shared_ptr<Device>& device, PoolLimits limits);
  ~Uploader();

  // Allocates device memory that lasts as long as this object. `purpose` appears in the error.
  std::byte* add_cache(uint64_t bytes, const std::string& purpose = "device_cache");
  // Blocks until the rows are on the device.
  void fill_cache(std::byte* to, std::span<const std::byte> rows);

  std::shared_ptr<Upload> upload(const HostBatch& batch, std::span<const Feature> features);

  // Ends the leases of batches that have been copied, and blocks until at most `most` are left.
  void end_leases(size_t most);
  bool has_leases() const { return !copying_.empty(); }

 private:
  struct Copying {
    Event copied;
    HostBatch batch;
  };

  void enqueue(const HostBatch& batch, std::span<const Feature> features, Upload& upload);
  void drain() noexcept;

  const std::shared_ptr<Device> device_;
  const std::shared_ptr<BufferPool> pool_;
  std::vector<std::unique_ptr<Buffer>> caches_;
  LockedPages pages_;
  std::deque<Copying> copying_;
};

}  // namespace graphfeed::cuda
