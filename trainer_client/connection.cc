#include "graphfeed/trainer_client/connection.h"

#include "graphfeed/common/text.h"
#include "graphfeed/proto/methods.h"
#include "graphfeed/trainer_client/job_environment.h"
#include "graphfeed/trainer_client/loader_request.h"
#include "graphfeed/trainer_client/private_servers.h"
#include "graphfeed/trainer_client/registration.h"

namespace graphfeed::client {

struct Connection::Link {
  rpc::Channel channel;
  std::unique_ptr<PrivateServers> servers;
  std::mutex mutex;
  std::vector<std::weak_ptr<Feed>> feeds;
};

std::shared_ptr<Connection> Connection::open(const std::string& folder, const OpenOptions& options,
                                             const InterruptCheck& check) {
  claim_process();
  auto servers = std::make_unique<PrivateServers>(folder, options, check);
  const rpc::Channel channel(servers->address(), {rpc::Access::from_environment().token});
  return std::make_shared<Connection>(std::make_shared<Link>(channel, std::move(servers)),
                                      ConnectOptions(), check);
}

std::shared_ptr<Connection> Connection::connect(const std::string& address,
                                                const ConnectOptions& options,
                                                const InterruptCheck& check) {
  claim_process();
  rpc::Access access = rpc::Access::from_environment();
  if (options.token) access.set_token(*options.token);
  const rpc::Channel channel(address.empty() ? address_from_environment() : address, access);
  return std::make_shared<Connection>(std::make_shared<Link>(channel), options, check);
}

Connection::Connection(const std::shared_ptr<Link>& link, const ConnectOptions& options,
                       const InterruptCheck& check)
    : link_(link), address_(link->channel.address()) {
  const auto reply =
      parse<v1::DescribeReply>(rpc::Call(link->channel, rpc::kDescribe, "",
                                         {.timeout = options.timeout, .wait_for_server = true})
                                   .wait(check));
  schema_ = from_message(reply.schema());
  graph_id_ = reply.graph_id();
  partition_count_ = reply.partition_count();
  dense_ids_.assign(reply.dense_ids().begin(), reply.dense_ids().end());
}

std::shared_ptr<Connection::Link> Connection::link() const {
  auto link = link_.get();
  if (!link) refuse("the graph is closed");
  return link;
}

std::shared_ptr<Feed> Connection::node_feed(const std::vector<NodeSeeds>& seeds,
                                            const NodeLoaderOptions& options,
                                            const InterruptCheck& check) {
  return add_feed(make_loader_request(seeds, options), options.transport, check);
}

std::shared_ptr<Feed> Connection::link_feed(const std::vector<LinkSeeds>& seeds,
                                            const LinkLoaderOptions& options,
                                            const InterruptCheck& check) {
  return add_feed(make_link_request(seeds, options), options.transport, check);
}

std::shared_ptr<Feed> Connection::add_feed(const v1::RegisterLoaderRequest& request,
                                           Transport transport, const InterruptCheck& check) {
  const auto open_link = link();
  auto feed = std::make_shared<Feed>(
      shared_from_this(),
      std::make_shared<Registration>(open_link->channel, schema_, request, transport, check),
      loader_label(request.name()),
      request.world_size() > 1 && request.split() != v1::RegisterLoaderRequest::NONE);
  const std::lock_guard lock(open_link->mutex);
  std::erase_if(open_link->feeds, [](const auto& other) { return other.expired(); });
  open_link->feeds.push_back(feed);
  return feed;
}

Array Connection::read(const char* method, std::string request, Array shaped,
                       const InterruptCheck& check) const {
  const BatchMemory memory = std::make_shared<BufferPool>()->take(shaped.byte_count());
  rpc::PayloadReader reader;
  reader.expect(memory.bytes);
  rpc::Call(link()->channel, method, std::move(request), {.on_payload = reader.sink()}).wait(check);
  reader.finish();
  shaped.data = memory.bytes.data();
  shaped.owner = memory.owner;
  return shaped;
}

Array Connection::read_node_feature(const std::string& name, const std::string& type,
                                    std::span<const int64_t> ids,
                                    const InterruptCheck& check) const {
  const FeatureSchema& feature = schema_.node_feature(type, name);
  v1::ReadNodeFeatureRequest request;
  request.set_node_type(type);
  request.set_name(name);
  request.set_ids(rpc::pack(ids));
  return read(rpc::kReadNodeFeature, serialize(request),
              {feature.dtype, feature.shape_for(ids.size())}, check);
}

Array Connection::read_edge_feature(const std::string& name, const RelationName& relation,
                                    std::span<const int64_t> ids,
                                    const InterruptCheck& check) const {
  const FeatureSchema& feature = schema_.edge_feature(relation, name);
  v1::ReadEdgeFeatureRequest request;
  *request.mutable_relation() = to_message(relation);
  request.set_name(name);
  request.set_ids(rpc::pack(ids));
  return read(rpc::kReadEdgeFeature, serialize(request),
              {feature.dtype, feature.shape_for(ids.size())}, check);
}

Array Connection::find_edges(const RelationName& relation, std::span<const int64_t> ids,
                             const InterruptCheck& check) const {
  v1::FindEdgesRequest request;
  *request.mutable_relation() = to_message(relation);
  request.set_ids(rpc::pack(ids));
  return read(rpc::kFindEdges, serialize(request), {DType::kInt64, {2, std::ssize(ids)}}, check);
}

void Connection::close() {
  const auto link = link_.take();
  if (!link) return;
  const std::lock_guard lock(link->mutex);
  for (const auto& weak : link->feeds) {
    if (const auto feed = weak.lock()) feed->close();
  }
  link->servers.reset();
}

}  // namespace graphfeed::client
