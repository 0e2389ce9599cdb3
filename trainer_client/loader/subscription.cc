#include "graphfeed/trainer_client/loader/subscription.h"

#include "graphfeed/common/terms.h"
#include "graphfeed/proto/options.h"

namespace graphfeed::client {
namespace {

LoaderTerms terms_of(const v1::RegisterLoaderReply& reply) {
  return {reply.terms().begin(), reply.terms().end()};
}

// A server that does not know a loader which was never closed is like a restarted one. Treating
// that as a lost connection makes the loader register again.
template <typename Action>
void with_forgetting_as_lost_connection(Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnknownLoader) throw;
    throw Error::of_connection(error.what());
  }
}

}  // namespace

Subscription::Subscription(std::shared_ptr<ServerChannel> server, const Schema& graph,
                           v1::RegisterLoaderRequest request, Transport transport,
                           const InterruptCheck& check)
    : server_(std::move(server)), request_(std::move(request)), transport_(transport) {
  server_->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        with_forgetting_as_lost_connection([&] {
          registration_ = std::make_shared<Registration>(channel, request_, transport, waiting);
        });
      },
      check);
  reply_ = registration_->reply();
  schema_ = std::make_shared<LoaderSchema>(graph, from_message(reply_.batch_schema()));
  shares_memory_ = registration_->shares_memory();
  request_.set_replaces(reply_.handle());
  // Requests are sent this far ahead, even to a server that comes back with fewer samplers.
  if (request_.requests()) request_.set_prefetch(reply_.prefetch());
}

void Subscription::check_open() const {
  if (closed_) fail(ErrorCode::kUnknownLoader, "{} is closed", label_of(request_));
}

std::shared_ptr<Registration> Subscription::exchange(std::shared_ptr<Registration> registration) {
  const std::lock_guard lock(mutex_);
  return std::exchange(registration_, std::move(registration));
}

std::shared_ptr<Registration> Subscription::registration_at(const rpc::Channel& channel,
                                                            const InterruptCheck& check) {
  if (const std::lock_guard lock(mutex_); registration_) return registration_;
  check_open();
  auto fresh = std::make_shared<Registration>(channel, request_, transport_, check);
  if (const std::string differences =
          describe_differences(terms_of(fresh->reply()), terms_of(reply_), "before");
      !differences.empty()) {
    fail(ErrorCode::kDamagedData, "{}: the server at {} would now give other batches: {}",
         label_of(request_), channel.address(), differences);
  }
  if (from_message(fresh->reply().batch_schema()).cached_rows != schema_->batch.cached_rows) {
    fail(ErrorCode::kDamagedData, "{}: the server at {} would now cache other rows on the device",
         label_of(request_), channel.address());
  }
  request_.set_replaces(fresh->reply().handle());
  ++reconnections_;
  exchange(fresh);
  return fresh;
}

BatchView Subscription::pull(const Pull& pull, v1::PullBatchReply& reply,
                             const InterruptCheck& check,
                             std::shared_ptr<const LoaderSchema> own_schema) {
  const InterruptCheck still_open = [&] {
    check();
    check_open();
  };
  std::unique_lock lock(pull_mutex_, std::defer_lock);
  while (!lock.try_lock_for(kInterruptPeriod)) still_open();

  BatchMemory memory;
  server_->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        try {
          with_forgetting_as_lost_connection(
              [&] { memory = registration_at(channel, waiting)->pull(pull, reply, waiting); });
        } catch (const Error& error) {
          if (error.connection_failed()) exchange(nullptr);
          throw;
        }
      },
      still_open);

  BatchView batch(own_schema ? std::move(own_schema) : schema_, std::move(memory));
  if (batch.header().epoch != pull.epoch || batch.header().step != pull.step) {
    fail(ErrorCode::kInternal, "asked for epoch {}, step {} and got epoch {}, step {}", pull.epoch,
         pull.step, batch.header().epoch, batch.header().step);
  }
  return batch;
}

void Subscription::close() {
  closed_ = true;
  if (const auto registration = exchange(nullptr)) registration->close();
}

}  // namespace graphfeed::client
