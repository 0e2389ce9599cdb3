#include "graphfeed/trainer_client/loader/sampler_feed.h"

#include <algorithm>
#include <array>

#include "graphfeed/trainer_client/device/device_feed.h"
#include "graphfeed/trainer_client/device/devices.h"
#include "graphfeed/trainer_client/loader/request_queue.h"
#include "graphfeed/trainer_client/session.h"

namespace graphfeed::client {
namespace {

// How many batches a sampler's threads and streams may have on a GPU at once.
constexpr uint32_t kMostBatchesOnDevice = 64;
// The limit for node queues, and for link queues. An idle queue keeps the memory of its last batch.
constexpr size_t kMostIdleQueues = 64;

// Removes the labels that belong to the other kind of request, and their `expect` entries, which
// the other kind's queues check.
template <typename Labels, typename Others>
void drop_labels(Labels& dropped, const Others& others, v1::RegisterLoaderRequest& options) {
  const auto has = [](const auto& features, const std::string& name) {
    return std::ranges::any_of(features, [&](const auto& each) { return each.name() == name; });
  };
  auto& expect = *options.mutable_expect();
  expect.erase(std::remove_if(expect.begin(), expect.end(),
                              [&](const auto& each) {
                                return has(dropped, each.name()) && !has(others, each.name()) &&
                                       !has(options.features(), each.name()) &&
                                       !has(options.edge_features(), each.name());
                              }),
               expect.end());
  dropped.Clear();
}

// Returns the options for node requests and for link requests. They differ as a node loader's and a
// link loader's do.
std::array<v1::RegisterLoaderRequest, 2> options_by_kind(v1::RegisterLoaderRequest of_links,
                                                         bool quantized) {
  of_links.set_quantized(quantized);
  v1::RegisterLoaderRequest of_nodes = of_links;
  of_nodes.set_requests(v1::RegisterLoaderRequest::NODE_REQUESTS);
  of_nodes.clear_negatives();
  drop_labels(*of_nodes.mutable_edge_labels(), of_nodes.labels(), of_nodes);
  of_links.set_requests(v1::RegisterLoaderRequest::LINK_REQUESTS);
  drop_labels(*of_links.mutable_labels(), of_links.edge_labels(), of_links);
  return {std::move(of_nodes), std::move(of_links)};
}

}  // namespace

struct SamplerFeed::Queues {
  std::shared_ptr<Connection> connection;  // Keeps the version pinned and private servers running.
  std::array<v1::RegisterLoaderRequest, 2> options;
  Transport transport;

  std::mutex mutex;
  bool closed = false;
  std::array<std::vector<std::shared_ptr<RequestQueue>>, 2> idle;
  std::vector<std::weak_ptr<RequestQueue>> all;

  std::mutex upload_mutex;
  std::unique_ptr<BatchUploader> uploader;  // Null for the CPU.
};

SamplerFeed::SamplerFeed(const std::shared_ptr<Connection>& connection,
                         v1::RegisterLoaderRequest options, const ClientOptions& own,
                         const InterruptCheck& check)
    : queues_(std::make_shared<Queues>(
          connection,
          options_by_kind(std::move(options),
                          own.device != "cpu" && has_quantized_nodes(connection->schema())),
          own.transport)) {
  const auto& [of_nodes, of_links] = queues()->options;
  label_ = label_of(of_nodes);
  const auto device = open_device(own.device, of_nodes);
  const std::shared_ptr<RequestQueue> first = lend(open(of_nodes, check), false);
  const v1::RegisterLoaderReply& reply = first->subscription().reply();
  warnings_.assign(reply.warnings().begin(), reply.warnings().end());
  shares_memory_ = first->subscription().shares_memory();
  prefetch_ = reply.prefetch();
  // Open a link queue too, so that a mistake in the link options is reported at once.
  if (of_links.negatives().ByteSizeLong() > 0 || !of_links.edge_labels().empty())
    borrow(true, prefetch_, check);
  if (device)
    queues()->uploader =
        make_uploader(*connection, device, first->subscription(), kMostBatchesOnDevice, check);
}

SamplerFeed::~SamplerFeed() = default;

std::shared_ptr<SamplerFeed::Queues> SamplerFeed::queues() const {
  auto queues = queues_.get();
  if (!queues) fail(ErrorCode::kUnknownLoader, "{} is closed", label_);
  return queues;
}

std::shared_ptr<RequestQueue> SamplerFeed::open(const v1::RegisterLoaderRequest& options,
                                                const InterruptCheck& check) const {
  const std::shared_ptr<Queues> pool = queues();
  auto queue =
      std::make_shared<RequestQueue>(pool->connection->session()->server,
                                     pool->connection->schema(), options, pool->transport, check);
  const std::lock_guard lock(pool->mutex);
  if (pool->closed) fail(ErrorCode::kUnknownLoader, "{} is closed", label_);
  std::erase_if(pool->all, [](const auto& other) { return other.expired(); });
  pool->all.push_back(queue);
  return queue;
}

std::shared_ptr<RequestQueue> SamplerFeed::lend(const std::shared_ptr<RequestQueue>& queue,
                                                bool for_links) const {
  return {queue.get(), [pool = queues(), queue, for_links](RequestQueue*) {
            const std::lock_guard lock(pool->mutex);
            auto& idle = pool->idle[for_links];
            if (queue->is_idle() && !pool->closed && idle.size() < kMostIdleQueues)
              idle.push_back(queue);
          }};
}

std::shared_ptr<RequestQueue> SamplerFeed::borrow(bool for_links, uint32_t prefetch,
                                                  const InterruptCheck& check) {
  const std::shared_ptr<Queues> pool = queues();
  std::unique_lock lock(pool->mutex);
  auto& idle = pool->idle[for_links];
  // Prefer the most recently used queue, whose pages are in the cache.
  const auto fit = std::find_if(idle.rbegin(), idle.rend(),
                                [&](const auto& queue) { return queue->prefetch() >= prefetch; });
  if (fit != idle.rend()) {
    const std::shared_ptr<RequestQueue> queue = std::move(*fit);
    idle.erase(std::next(fit).base());
    lock.unlock();
    return lend(queue, for_links);
  }
  lock.unlock();
  v1::RegisterLoaderRequest options = pool->options[for_links];
  options.set_prefetch(prefetch);
  return lend(open(options, check), for_links);
}

BatchView SamplerFeed::pull(RequestQueue& queue, const InterruptCheck& check) {
  const std::shared_ptr<Queues> pool = queues();
  if (!pool->uploader) return queue.front(check);
  const auto with_uploader = [&](auto action) {
    const std::lock_guard lock(pool->upload_mutex);
    return within(label_, [&] { return action(*pool->uploader); });
  };
  with_uploader([](BatchUploader& uploader) { uploader.end_leases(); });
  const BatchView on_host = queue.front(check);
  return with_uploader([&](BatchUploader& uploader) { return uploader.upload(on_host); });
}

BatchView SamplerFeed::sample(v1::BatchRequest request, const InterruptCheck& check) {
  const std::shared_ptr<RequestQueue> queue = borrow(!request.links().empty(), 1, check);
  queue->push(std::move(request));
  const std::unique_ptr<RequestQueue, decltype([](RequestQueue* used) { used->pop(); })>
      pops_at_any_exit(queue.get());
  return pull(*queue, check);
}

void SamplerFeed::close() {
  const std::shared_ptr<Queues> pool = queues_.take();
  if (!pool) return;
  std::unique_lock lock(pool->mutex);
  pool->closed = true;
  const auto idle = std::exchange(pool->idle, {});
  const auto all = std::exchange(pool->all, {});
  lock.unlock();
  for (const std::weak_ptr<RequestQueue>& each : all) {
    if (const auto queue = each.lock()) queue->close();
  }
}

}  // namespace graphfeed::client
