#include "graphfeed/trainer_client/connection.h"

#include <map>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/trainer_client/device/device_feed.h"
#include "graphfeed/trainer_client/device/devices.h"
#include "graphfeed/trainer_client/job_environment.h"
#include "graphfeed/trainer_client/loader/sampler_feed.h"
#include "graphfeed/trainer_client/loader/subscription.h"
#include "graphfeed/trainer_client/session.h"

namespace graphfeed::client {
namespace {

// Ranks make their loaders in one order, so this pairs them up even if a name is used again. It
// counts for the process, since a rank may connect more than once.
uint64_t count_namesakes(const std::string& address, const v1::RegisterLoaderRequest& request,
                         uint64_t made) {
  if (request.name().empty() || request.world_size() == 1) return 0;
  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::string, std::string, int64_t>, uint64_t> counts;
  const std::lock_guard lock(mutex);
  return counts[{address, request.job(), request.name(), request.rank()}] += made;
}

}  // namespace

std::shared_ptr<Connection> Connection::open(const std::string& folder, const OpenOptions& options,
                                             const InterruptCheck& check) {
  claim_process();
  auto servers = std::make_unique<PrivateServers>(folder, options, check);
  const std::string address = servers->address();
  const rpc::Access access = servers->access();
  const auto server = std::make_shared<ServerChannel>(address, access, ConnectOptions().timeout,
                                                      std::move(servers), check);
  return std::make_shared<Connection>(std::make_shared<Session>(server, job_from_environment()));
}

std::shared_ptr<Connection> Connection::connect(const std::string& address,
                                                const ConnectOptions& options,
                                                const InterruptCheck& check) {
  claim_process();
  rpc::Access access = rpc::Access::from_environment();
  if (options.token) access.set_token(*options.token);
  access.may_ask_for_token = !options.token || !access.token.empty();
  const std::string job = options.job.value_or(job_from_environment());
  if (!is_utf8(job)) refuse("the job's name is not UTF-8");
  const auto server =
      std::make_shared<ServerChannel>(address.empty() ? address_from_environment() : address,
                                      access, options.timeout, nullptr, check);
  return std::make_shared<Connection>(std::make_shared<Session>(server, job));
}

Connection::Connection(const std::shared_ptr<Session>& session)
    : session_(session), address_(session->server->address()) {
  const v1::DescribeReply& reply = session->server->description();
  session->buffers->set_socket(reply.memory_socket());
  schema_ = from_message(reply.schema());
  graph_id_ = reply.graph_id();
  partition_count_ = reply.num_partitions();
  dense_ids_.assign(reply.dense_ids().begin(), reply.dense_ids().end());
}

std::shared_ptr<Connection::Session> Connection::session() const {
  auto session = session_.get();
  if (!session) refuse("the graph is closed");
  return session;
}

std::shared_ptr<Feed> Connection::loader(v1::RegisterLoaderRequest options,
                                         const ClientOptions& own, const InterruptCheck& check) {
  const auto open_session = session();
  const std::string label = label_of(options);
  const RankInJob place = within(label, [&] { return rank_in_job(own.rank, own.world_size); });
  const auto device = open_device(own.device, options);
  options.set_quantized(device && has_quantized_nodes(schema_));
  open_session->sign(options);
  options.set_rank(place.rank);
  options.set_world_size(place.world_size);
  options.set_ordinal(count_namesakes(address_, options, 0));
  const auto subscription =
      std::make_shared<Subscription>(open_session->server, schema_, options, own.transport, check);
  std::shared_ptr<DeviceFeed> device_feed;
  if (device) {
    device_feed = std::make_shared<DeviceFeed>(
        subscription,
        make_uploader(*this, device, *subscription, subscription->reply().prefetch(), check),
        label);
  }
  auto feed = std::make_shared<Feed>(
      shared_from_this(), subscription, device_feed, label,
      options.world_size() > 1 && options.split() != v1::RegisterLoaderRequest::NONE);
  count_namesakes(address_, options, 1);
  open_session->close_with_it(feed);
  return feed;
}

std::shared_ptr<SamplerFeed> Connection::sampler(v1::RegisterLoaderRequest options,
                                                 const ClientOptions& own,
                                                 const InterruptCheck& check) {
  if (own.rank || own.world_size) refuse("rank and world_size are for loaders");
  const auto open_session = session();
  open_session->sign(options);
  auto feed = std::make_shared<SamplerFeed>(shared_from_this(), std::move(options), own, check);
  open_session->close_with_it(feed);
  return feed;
}

void Connection::close() {
  const auto session = session_.take();
  if (!session) return;
  const std::lock_guard lock(session->mutex);
  for (const auto& [feed, close_feed] : session->feeds) {
    if (const auto alive = feed.lock()) close_feed();
  }
  session->server->close();
}

}  // namespace graphfeed::client
