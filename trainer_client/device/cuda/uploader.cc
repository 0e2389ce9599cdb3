#include "uploader.h"

#include <unistd.h>

namespace graphfeed::cuda {

Upload::Upload(std::shared_ptr<Device> device, const std::shared_ptr<BufferPool>& pool,
               uint64_t bytes)
    : device_(std::move(device)),
      pool_(pool),
      process_(getpid()),
      buffer_(pool->take(bytes)),
      last_user_(device_->upload_stream()) {}

Upload::~Upload() {
  // CUDA does not survive a fork.
  if (getpid() != process_) {
    [[maybe_unused]] const Buffer* leaked = buffer_.release();
    return;
  }
  try {
    buffer_->last_use = device_->record(last_user_);
  } catch (const DeviceError&) {
    buffer_ = nullptr;
  }
  const auto pool = pool_.lock();
  if (!pool) return;
  pool->give_back(std::move(buffer_));
  if (is_lent_) pool->end_loan();
}

void Upload::hand_to(Stream consumer) {
  device_->wait(consumer, ready_);
  last_user_ = consumer;
  const auto pool = pool_.lock();
  is_lent_ = !pool || pool->start_loan();
}

Uploader::Uploader(const std::shared_ptr<Device>& device, PoolLimits limits)
    : device_(device), pool_(std::make_shared<BufferPool>(device, limits)), pages_(device) {}

Uploader::~Uploader() { drain(); }

void Uploader::drain() noexcept {
  try {
    device_->finish(device_->record(device_->upload_stream()));
  } catch (const DeviceError&) {
    return;  // A device that has failed reads nothing more.
  }
}

std::byte* Uploader::add_cache(uint64_t bytes, const std::string& purpose) {
  return caches_.emplace_back(std::make_unique<Buffer>(device_, bytes, purpose))->data();
}

void Uploader::fill_cache(std::byte* to, std::span<const std::byte> rows) {
  device_->upload(to, rows.data(), rows.size());
  drain();
}

std::shared_ptr<Upload> Uploader::upload(const HostBatch& batch,
                                         std::span<const Feature> features) {
  std::vector<uint64_t> offsets;
  uint64_t size = batch.bytes.size();
  for (const Feature& feature : features) {
    size = offsets.emplace_back((size + kAlignment - 1) / kAlignment * kAlignment);
    size += feature.rows * feature.format.delivered_bytes();
  }
  auto upload = std::make_shared<Upload>(device_, pool_, size);
  upload->offsets_ = std::move(offsets);
  try {
    enqueue(batch, features, *upload);
  } catch (...) {
    // Copies may be in flight, and the caller may be about to drop the slot's only lease.
    drain();
    throw;
  }
  return upload;
}

void Uploader::enqueue(const HostBatch& batch, std::span<const Feature> features, Upload& upload) {
  const Stream stream = device_->upload_stream();
  std::byte* const start = upload.buffer_->data();
  const auto pieces = pages_.lock(batch);
  if (upload.buffer_->last_use) device_->wait(stream, upload.buffer_->last_use);
  for (const auto piece : pieces)
    device_->upload(start + (piece.data() - batch.bytes.data()), piece.data(), piece.size());
  upload.ready_ = device_->record(stream);
  copying_.push_back({upload.ready_, batch});

  for (size_t i = 0; i < features.size(); ++i) {
    const Feature& feature = features[i];
    const std::byte* places = feature.places_offset ? start + *feature.places_offset : nullptr;
    device_->assemble({start + upload.offsets_[i], start + feature.uploaded_offset, feature.cached,
                       reinterpret_cast<const int64_t*>(places), feature.rows, feature.format});
  }
  if (!features.empty()) upload.ready_ = device_->record(stream);
}

void Uploader::end_leases(size_t most) {
  if (copying_.size() > most) device_->finish(copying_[copying_.size() - most - 1].copied);
  while (!copying_.empty() && device_->is_done(copying_.front().copied)) copying_.pop_front();
}

}  // namespace graphfeed::cuda
