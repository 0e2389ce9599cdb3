#include "graphfeed/trainer_client/loader/sampler_feed.h"

#include <algorithm>
#include <array>

#include "graphfeed/trainer_client/device/device_feed.h"
#include "graphfeed/trainer_client/device/devices.h"
#include "graphfeed/trainer_client/loader/lane.h"
#include "graphfeed/trainer_client/session.h"

namespace graphfeed::client {
namespace {

// How many batches a sampler's threads and streams may have on a GPU at once.
constexpr uint32_t kMostBatchesOnDevice = 64;

// What is expected of the other kind's labels is checked by that kind's lanes.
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

// For nodes, and for links. They differ as a node loader and a link loader do.
std::array<v1::RegisterLoaderRequest, 2> options_by_kind(v1::RegisterLoaderRequest of_links) {
  v1::RegisterLoaderRequest of_nodes = of_links;
  of_nodes.set_requests(v1::RegisterLoaderRequest::NODE_REQUESTS);
  of_nodes.clear_negatives();
  drop_labels(*of_nodes.mutable_edge_labels(), of_nodes.labels(), of_nodes);
  of_links.set_requests(v1::RegisterLoaderRequest::LINK_REQUESTS);
  drop_labels(*of_links.mutable_labels(), of_links.edge_labels(), of_links);
  return {std::move(of_nodes), std::move(of_links)};
}

}  // namespace

struct SamplerFeed::Lanes {
  std::array<v1::RegisterLoaderRequest, 2> options;
  Transport transport;

  std::mutex mutex;
  bool closed = false;
  std::array<std::vector<std::shared_ptr<Lane>>, 2> idle;
  std::vector<std::weak_ptr<Lane>> all;

  std::mutex upload_mutex;
  std::unique_ptr<BatchUploader> uploader;  // Null for the CPU.
};

SamplerFeed::SamplerFeed(std::shared_ptr<Connection> connection, v1::RegisterLoaderRequest options,
                         const ClientOptions& own, const InterruptCheck& check)
    : connection_(std::move(connection)),
      lanes_(std::make_shared<Lanes>(options_by_kind(std::move(options)), own.transport)) {
  const auto& [of_nodes, of_links] = lanes()->options;
  label_ = label_of(of_nodes);
  const auto device = open_device(own.device, of_nodes);
  const std::shared_ptr<Lane> first = borrow(false, check);
  const v1::RegisterLoaderReply& reply = first->subscription().reply();
  warnings_.assign(reply.warnings().begin(), reply.warnings().end());
  shares_memory_ = first->subscription().shares_memory();
  prefetch_ = reply.prefetch();
  // So that a mistake in these shows now.
  if (of_links.negatives().ByteSizeLong() > 0 || !of_links.edge_labels().empty())
    borrow(true, check);
  if (device)
    lanes()->uploader =
        make_uploader(*connection_, device, first->subscription(), kMostBatchesOnDevice, check);
}

SamplerFeed::~SamplerFeed() = default;

std::shared_ptr<SamplerFeed::Lanes> SamplerFeed::lanes() const {
  auto lanes = lanes_.get();
  if (!lanes) fail(ErrorCode::kUnknownLoader, "{} is closed", label_);
  return lanes;
}

std::shared_ptr<Lane> SamplerFeed::borrow(bool for_links, const InterruptCheck& check) {
  const std::shared_ptr<Lanes> pool = lanes();
  std::shared_ptr<Lane> lane;
  if (const std::lock_guard lock(pool->mutex); !pool->idle[for_links].empty()) {
    lane = std::move(pool->idle[for_links].back());
    pool->idle[for_links].pop_back();
  }
  if (!lane) {
    lane = std::make_shared<Lane>(connection_->session()->server, connection_->schema(),
                                  pool->options[for_links], pool->transport, check);
    const std::lock_guard lock(pool->mutex);
    if (pool->closed) fail(ErrorCode::kUnknownLoader, "{} is closed", label_);
    std::erase_if(pool->all, [](const auto& other) { return other.expired(); });
    pool->all.push_back(lane);
  }
  return {lane.get(), [pool, lane, for_links](Lane*) {
            const std::lock_guard lock(pool->mutex);
            if (lane->is_idle() && !pool->closed) pool->idle[for_links].push_back(lane);
          }};
}

BatchView SamplerFeed::pull(Lane& lane, const InterruptCheck& check) {
  const std::shared_ptr<Lanes> pool = lanes();
  if (!pool->uploader) return lane.front(check);
  const auto with_uploader = [&](auto action) {
    const std::lock_guard lock(pool->upload_mutex);
    return within(label_, [&] { return action(*pool->uploader); });
  };
  with_uploader([](BatchUploader& uploader) { uploader.end_leases(); });
  const BatchView on_host = lane.front(check);
  return with_uploader([&](BatchUploader& uploader) { return uploader.upload(on_host); });
}

BatchView SamplerFeed::sample(v1::BatchRequest request, const InterruptCheck& check) {
  const std::shared_ptr<Lane> lane = borrow(!request.links().empty(), check);
  lane->push(std::move(request));
  const std::unique_ptr<Lane, decltype([](Lane* used) { used->pop(); })> pops_at_any_exit(
      lane.get());
  return pull(*lane, check);
}

void SamplerFeed::close() {
  const std::shared_ptr<Lanes> pool = lanes_.take();
  if (!pool) return;
  std::unique_lock lock(pool->mutex);
  pool->closed = true;
  const auto idle = std::exchange(pool->idle, {});
  const auto all = std::exchange(pool->all, {});
  lock.unlock();
  for (const std::weak_ptr<Lane>& each : all) {
    if (const auto lane = each.lock()) lane->close();
  }
}

}  // namespace graphfeed::client
