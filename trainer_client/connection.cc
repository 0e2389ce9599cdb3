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

// Counts the loaders of this name that this rank has made, after adding `made`. Ranks make their
// loaders in the same order, so the count matches them up even if a name is reused. It is kept for
// the whole process, since a rank may connect more than once.
uint64_t count_namesakes(const std::string& address, const v1::RegisterLoaderRequest& request,
                         uint64_t made) {
  if (request.world_size() == 1) return 0;
  if (request.name().empty() && request.split() == v1::RegisterLoaderRequest::NONE) return 0;
  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::string, std::string, int64_t>, uint64_t> counts;
  const std::lock_guard lock(mutex);
  return counts[{address, request.job(), request.name(), request.rank()}] += made;
}

// Pins a version, and returns a connection to it. `waits` says whether to wait for unreachable
// servers, which may or may not have the newest version.
std::shared_ptr<Connection> hold_version(const std::shared_ptr<Connection::Link>& link,
                                         Connection::Session& session,
                                         std::optional<int64_t> number, bool waits,
                                         const InterruptCheck& check) {
  if (number && *number < 1) refuse("version is {} (valid: 1 or more)", *number);
  v1::DescribeRequest request;
  number ? request.set_graph_version(*number) : request.set_newest_after_waiting(waits);
  const auto version = std::make_shared<Connection::Version>(
      std::make_shared<VersionPin>(session.server, request, check));
  const auto run_of = [](const std::string& id) { return id.substr(0, id.find('.')); };
  if (run_of(version->id()) != run_of(session.server->description().partitioning_id())) {
    fail(ErrorCode::kDamagedData,
         "the server at {} now holds partitions from another run of the partitioner",
         link->address);
  }
  auto connection = std::make_shared<Connection>(link, version);
  session.close_with_it(version);
  const std::scoped_lock lock(link->mutex, session.mutex);
  session.tables_partitioning_id = version->id();
  link->refreshed = version;
  return connection;
}

std::shared_ptr<Connection> begin_session(const std::shared_ptr<ServerChannel>& server,
                                          const std::string& job, std::optional<int64_t> version,
                                          const InterruptCheck& check) {
  const auto session = std::make_shared<Connection::Session>(server, job);
  session->buffers->set_socket(server->description().memory_socket());
  return hold_version(std::make_shared<Connection::Link>(session, server->address()), *session,
                      version, false, check);
}

}  // namespace

std::shared_ptr<Connection> Connection::open(const std::string& folder, const OpenOptions& options,
                                             const InterruptCheck& check) {
  claim_process();
  auto servers = std::make_unique<PrivateServers>(folder, options, check);
  const std::string address = servers->address();
  rpc::Access access = servers->access();
  access.job = short_name(job_from_environment());
  const auto server = std::make_shared<ServerChannel>(address, access, ConnectOptions().timeout,
                                                      std::move(servers), check);
  return begin_session(server, job_from_environment(), options.version, check);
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
  access.job = short_name(job);
  const auto server =
      std::make_shared<ServerChannel>(address.empty() ? address_from_environment() : address,
                                      access, options.timeout, nullptr, check);
  return begin_session(server, job, options.version, check);
}

Connection::Connection(std::shared_ptr<Link> link, std::shared_ptr<const Version> version)
    : link_(std::move(link)), version_(std::move(version)), schema_(version_->schema) {}

std::shared_ptr<Connection> Connection::refreshed_through(const std::shared_ptr<Link>& link) {
  const std::lock_guard lock(link->mutex);
  return std::make_shared<Connection>(link, link->refreshed);
}

std::shared_ptr<Connection> Connection::refresh(std::optional<int64_t> version,
                                                const InterruptCheck& check) const {
  return hold_version(link_, *session(), version, true, check);
}

uint64_t Connection::version() const {
  return std::max<uint64_t>(version_->description.graph_version(), 1);
}

std::vector<std::string> Connection::warnings() const {
  return {version_->description.warnings().begin(), version_->description.warnings().end()};
}

const std::string& Connection::address() const { return link_->address; }

std::string Connection::current_address() const {
  const auto open_session = link_->session.get();
  return open_session ? open_session->server->address() : address();
}

const std::string& Connection::graph_id() const { return version_->description.graph_id(); }
uint32_t Connection::partition_count() const { return version_->description.num_partitions(); }

bool Connection::has_dense_ids(const std::string& type) const {
  return version_->description.dense_ids().at(static_cast<int>(schema_.find_node_type(type)));
}

std::shared_ptr<Connection::Session> Connection::session() const {
  auto session = link_->session.get();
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
  open_session->sign(options, *version_);
  options.set_rank(place.rank);
  options.set_world_size(place.world_size);
  options.set_ordinal(count_namesakes(address(), options, 0));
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
  count_namesakes(address(), options, 1);
  open_session->close_with_it(feed);
  return feed;
}

std::shared_ptr<SamplerFeed> Connection::sampler(v1::RegisterLoaderRequest options,
                                                 const ClientOptions& own,
                                                 const InterruptCheck& check) {
  if (own.rank || own.world_size) refuse("rank and world_size are for loaders");
  const auto open_session = session();
  open_session->sign(options, *version_);
  auto feed = std::make_shared<SamplerFeed>(shared_from_this(), std::move(options), own, check);
  open_session->close_with_it(feed);
  return feed;
}

void Connection::close() {
  const auto session = link_->session.take();
  if (!session) return;
  const std::lock_guard lock(session->mutex);
  for (const auto& [feed, close_feed] : session->feeds) {
    if (const auto alive = feed.lock()) close_feed();
  }
  session->server->close();
}

}  // namespace graphfeed::client
