#include "graphfeed/trainer_client/connection.h"

#include <map>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/trainer_client/device/device_feed.h"
#include "graphfeed/trainer_client/device/devices.h"
#include "graphfeed/trainer_client/job_environment.h"
#include "graphfeed/trainer_client/loader/loader_request.h"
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

template <typename Request>
Request with_ids(Request request, std::span<const int64_t> ids) {
  check_request_size(ids.size_bytes());
  request.set_ids(rpc::pack(ids));
  return request;
}

std::vector<std::string> unpack_strings(std::string_view payload, size_t count) {
  if (payload.size() < count * sizeof(uint64_t)) rpc::fail_too_short();
  const auto lengths = rpc::unpack<uint64_t>(std::string(payload, 0, count * sizeof(uint64_t)));
  payload.remove_prefix(count * sizeof(uint64_t));
  std::vector<std::string> strings;
  for (const uint64_t length : lengths) {
    if (length > payload.size()) rpc::fail_too_short();
    strings.emplace_back(payload.substr(0, length));
    payload.remove_prefix(length);
  }
  if (!payload.empty()) rpc::fail_too_long();
  return strings;
}

}  // namespace

std::shared_ptr<Connection> Connection::open(const std::string& folder, const OpenOptions& options,
                                             const InterruptCheck& check) {
  claim_process();
  auto servers = std::make_unique<PrivateServers>(folder, options, check);
  const std::string address = servers->address();
  const auto server =
      std::make_shared<ServerChannel>(address, rpc::Access{rpc::Access::from_environment().token},
                                      ConnectOptions().timeout, std::move(servers), check);
  return std::make_shared<Connection>(std::make_shared<Session>(server, job_from_environment()));
}

std::shared_ptr<Connection> Connection::connect(const std::string& address,
                                                const ConnectOptions& options,
                                                const InterruptCheck& check) {
  claim_process();
  rpc::Access access = rpc::Access::from_environment();
  if (options.token) access.set_token(*options.token);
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

std::shared_ptr<Feed> Connection::node_feed(const std::vector<NodeSeeds>& seeds,
                                            const NodeLoaderOptions& options,
                                            const InterruptCheck& check) {
  return add_feed(make_loader_request(seeds, options), options.transport, options.device, check);
}

std::shared_ptr<Feed> Connection::link_feed(const std::vector<LinkSeeds>& seeds,
                                            const LinkLoaderOptions& options,
                                            const InterruptCheck& check) {
  return add_feed(make_link_request(seeds, options), options.transport, options.device, check);
}

std::shared_ptr<Feed> Connection::add_feed(v1::RegisterLoaderRequest request, Transport transport,
                                           const std::string& device_name,
                                           const InterruptCheck& check) {
  const auto open_session = session();
  const std::string label = loader_label(request.name());
  const auto device = within(label, [&] { return open_device(device_name); });
  if (!device && (request.device_cache_bytes() > 0 || request.widen()))
    refuse(R"({}: device_cache and widen need the device "cuda")", label);
  request.set_partitioning_id(open_session->server->description().partitioning_id());
  request.set_client_id(open_session->client_id);
  request.set_job(open_session->job);
  request.set_ordinal(count_namesakes(address_, request, 0));
  const auto subscription =
      std::make_shared<Subscription>(open_session->server, schema_, request, transport, check);
  auto feed = std::make_shared<Feed>(
      shared_from_this(), subscription,
      device ? feed_device(device, subscription, request, check) : nullptr, label,
      request.world_size() > 1 && request.split() != v1::RegisterLoaderRequest::NONE);
  count_namesakes(address_, request, 1);

  const std::lock_guard lock(open_session->mutex);
  std::erase_if(open_session->feeds, [](const auto& other) { return other.expired(); });
  open_session->feeds.push_back(feed);
  return feed;
}

template <typename Method, typename Request>
Array Connection::read(Method method, Request request, Array shaped,
                       const InterruptCheck& check) const {
  const std::shared_ptr<ServerChannel> server = session()->server;
  request.set_partitioning_id(server->description().partitioning_id());

  BatchMemory memory;
  server->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        rpc::PayloadReader reader;
        // Memory is taken only once the server has agreed to the size.
        const auto on_head = [&](const std::string&) {
          memory = std::make_shared<BufferPool>()->take(shaped.byte_count());
          reader.expect(memory.bytes);
        };
        rpc::Call(channel, method, request, {on_head, reader.sink()}).wait(waiting);
        reader.finish();
      },
      check);
  shaped.data = memory.bytes.data();
  shaped.owner = memory.owner;
  return shaped;
}

std::shared_ptr<DeviceFeed> Connection::feed_device(
    const std::shared_ptr<cuda::Device>& device, const std::shared_ptr<Subscription>& subscription,
    const v1::RegisterLoaderRequest& request, const InterruptCheck& check) const {
  const LoaderSchema& schema = *subscription->schema();
  const auto read_cached = [&](uint32_t type, const FeatureSchema& feature, uint64_t first,
                               uint64_t count) {
    v1::ReadNodeFeatureRequest rows;
    rows.set_node_type(schema_.node_types[type].name);
    rows.set_name(feature.name);
    rows.mutable_cached()->set_total(schema.batch.cached_rows_of(type));
    rows.mutable_cached()->set_first(first);
    rows.mutable_cached()->set_count(count);
    check();
    return read(rpc::kReadNodeFeature, rows, {feature.dtype, feature.shape_for(count)}, check);
  };
  const v1::RegisterLoaderReply& reply = subscription->reply();
  const auto bound =
      request.has_max_batch_bytes() ? std::optional(reply.bounds().bytes()) : std::nullopt;
  const std::string label = loader_label(request.name());
  auto uploader = within(label, [&] {
    return with_device_errors([&] {
      return std::make_unique<BatchUploader>(device, schema, reply.prefetch(), bound, read_cached);
    });
  });
  return std::make_shared<DeviceFeed>(subscription, std::move(uploader), label);
}

Array Connection::read_node_feature(const std::string& name, const std::string& type,
                                    std::span<const int64_t> ids,
                                    const InterruptCheck& check) const {
  const FeatureSchema& feature = schema_.node_feature(type, name);
  v1::ReadNodeFeatureRequest request;
  request.set_node_type(type);
  request.set_name(name);
  return read(rpc::kReadNodeFeature, with_ids(request, ids),
              {feature.dtype, feature.shape_for(ids.size())}, check);
}

Array Connection::read_edge_feature(const std::string& name, const RelationName& relation,
                                    std::span<const int64_t> ids,
                                    const InterruptCheck& check) const {
  const FeatureSchema& feature = schema_.edge_feature(relation, name);
  v1::ReadEdgeFeatureRequest request;
  *request.mutable_relation() = to_message(relation);
  request.set_name(name);
  return read(rpc::kReadEdgeFeature, with_ids(request, ids),
              {feature.dtype, feature.shape_for(ids.size())}, check);
}

Array Connection::find_edges(const RelationName& relation, std::span<const int64_t> ids,
                             const InterruptCheck& check) const {
  v1::FindEdgesRequest request;
  *request.mutable_relation() = to_message(relation);
  return read(rpc::kFindEdges, with_ids(request, ids), {DType::kInt64, {2, std::ssize(ids)}},
              check);
}

Array Connection::encode_ids(const std::string& type, const std::vector<std::string>& strings,
                             const InterruptCheck& check) const {
  v1::EncodeIdsRequest request;
  request.set_node_type(type);
  request.mutable_strings()->Assign(strings.begin(), strings.end());
  return read(rpc::kEncodeIds, std::move(request), {DType::kInt64, {std::ssize(strings)}}, check);
}

std::vector<std::string> Connection::decode_ids(const std::string& type,
                                                std::span<const int64_t> ids,
                                                const InterruptCheck& check) const {
  const std::shared_ptr<ServerChannel> server = session()->server;
  auto request = with_ids(v1::DecodeIdsRequest(), ids);
  request.set_node_type(type);
  request.set_partitioning_id(server->description().partitioning_id());
  std::string payload;
  server->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        const auto on_head = [&](const std::string&) { payload.clear(); };
        const auto on_bytes = [&](std::span<const std::byte> bytes) {
          payload.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        };
        rpc::Call(channel, rpc::kDecodeIds, request, {on_head, on_bytes}).wait(waiting);
      },
      check);
  return unpack_strings(payload, ids.size());
}

void Connection::close() {
  const auto session = session_.take();
  if (!session) return;
  const std::lock_guard lock(session->mutex);
  for (const auto& weak : session->feeds) {
    if (const auto feed = weak.lock()) feed->close();
  }
  session->server->close();
}

}  // namespace graphfeed::client
