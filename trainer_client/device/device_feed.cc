#include "graphfeed/trainer_client/device/device_feed.h"

#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/device/devices.h"

namespace graphfeed::client {

std::unique_ptr<BatchUploader> make_uploader(const Connection& connection,
                                             const std::shared_ptr<cuda::Device>& device,
                                             const Subscription& subscription, uint32_t ahead,
                                             const InterruptCheck& check) {
  const LoaderSchema& schema = *subscription.schema();
  const auto read = [&](uint32_t type, const FeatureSchema& feature, uint64_t first,
                        uint64_t count) {
    check();
    return connection.read_cached_rows(type, feature, schema.batch.cached_rows_of(type), first,
                                       count, check);
  };
  const auto bound = subscription.options().has_max_batch_bytes()
                         ? std::optional(subscription.reply().bounds().bytes())
                         : std::nullopt;
  return within(label_of(subscription.options()), [&] {
    return with_device_errors(
        [&] { return std::make_unique<BatchUploader>(device, schema, ahead, bound, read); });
  });
}

DeviceFeed::DeviceFeed(std::shared_ptr<Subscription> subscription,
                       std::unique_ptr<BatchUploader> uploader, std::string label)
    : subscription_(std::move(subscription)),
      label_(std::move(label)),
      uploader_(std::move(uploader)) {}

DeviceFeed::Fetched DeviceFeed::fetch(const Pull& pull, const InterruptCheck& check) {
  within(label_, [&] { uploader_->end_leases(); });
  while (true) {
    try {
      v1::PullBatchReply reply;
      const BatchView batch = subscription_->pull(pull, reply, check);
      return {batch, reply, count_cached_rows(batch)};
    } catch (const Error& error) {
      // The ring may be full only of batches that the GPU has yet to copy.
      if (error.code() != ErrorCode::kResourceExhausted ||
          !within(label_, [&] { return uploader_->end_all_leases(); }))
        throw;
    }
  }
}

void DeviceFeed::upload(Fetched& fetched) {
  if (!fetched.batch.is_on_device())
    fetched.batch = within(label_, [&] { return uploader_->upload(fetched.batch); });
}

void DeviceFeed::start_ahead(const Pull& after) {
  const bool is_last = after.step + 1 == subscription_->reply().steps();
  ahead_position_ = {after.epoch + is_last, is_last ? 0 : after.step + 1, false};
  const auto work = std::make_shared<std::packaged_task<Fetched()>>([this] {
    Fetched fetched = fetch(ahead_position_, [this] {
      if (thread_.is_cancelled()) refuse("the batch is no longer wanted");
    });
    try {
      upload(fetched);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The upload is retried when the batch is wanted. By then a buffer may be free.
    }
    return fetched;
  });
  std::future<Fetched> result = work->get_future();
  if (thread_.start([work] { (*work)(); })) ahead_ = std::move(result);
}

std::optional<DeviceFeed::Fetched> DeviceFeed::take_ahead(const Pull& wanted,
                                                          const InterruptCheck& check) {
  if (!ahead_.valid()) return std::nullopt;
  const bool matches = wanted.epoch == ahead_position_.epoch && wanted.step == ahead_position_.step;
  if (!matches && !wanted.peek) thread_.cancel();
  const bool had_ended = ahead_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  while (ahead_.wait_for(kInterruptPeriod) != std::future_status::ready) check();
  if (wanted.peek) return std::nullopt;
  try {
    Fetched fetched = ahead_.get();
    return matches ? std::optional(std::move(fetched)) : std::nullopt;
  } catch (const Error&) {
    // An error from before the batch was wanted may be stale: a server may have recovered since.
    if (had_ended || thread_.is_cancelled()) return std::nullopt;
    throw;
  }
}

DeviceFeed::Fetched DeviceFeed::pull(const Pull& pull, const InterruptCheck& check) {
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock_for(kInterruptPeriod)) check();
  std::optional<Fetched> fetched = take_ahead(pull, check);
  if (!fetched) fetched = fetch(pull, check);
  upload(*fetched);
  if (!pull.peek) start_ahead(pull);
  return *std::move(fetched);
}

}  // namespace graphfeed::client
