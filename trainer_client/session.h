#pragma once

#include <map>
#include <mutex>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/row_buffers.h"
#include "graphfeed/trainer_client/server_channel.h"

namespace graphfeed::client {

class Member;

// As the server describes it. Until close(), both the server and a lock of this host's keep it from
// being pruned: the lock outlasts the server's restarts, and the server may be on another host.
struct Connection::Version {
  struct Pins {
    Pins(const rpc::Channel& channel, const v1::DescribeRequest& request)
        : call(channel, rpc::kDescribe, request) {}

    rpc::Call call;
    UniqueFd lock;
  };

  explicit Version(std::shared_ptr<Pins> own_pins)
      : description(parse<v1::DescribeReply>(own_pins->call.wait_for_head())),
        schema(from_message(description.schema())),
        pins(std::move(own_pins)) {}

  const std::string& id() const { return description.partitioning_id(); }
  void close() { pins.take(); }

  const v1::DescribeReply description;
  const Schema schema;
  ProcessBound<Pins> pins;
};

struct Connection::Link {
  Link(std::shared_ptr<Session> own_session, std::string own_address)
      : session(std::move(own_session)), address(std::move(own_address)) {}

  ProcessBound<Session> session;
  const std::string address;
  std::mutex mutex;
  std::shared_ptr<const Version> refreshed;
};

// What an open connection has, for this library's own use.
struct Connection::Session {
  // Says whose loader it is.
  void sign(v1::RegisterLoaderRequest& options, const Version& version) const {
    options.set_partitioning_id(version.id());
    options.set_client_id(client_id);
    options.set_job(job);
  }

  // Of the latest refresh.
  std::string tables_version() {
    const std::lock_guard lock(mutex);
    return tables_partitioning_id;
  }

  template <typename AnyFeed>
  void close_with_it(const std::shared_ptr<AnyFeed>& feed) {
    const std::lock_guard lock(mutex);
    std::erase_if(feeds, [](const auto& other) { return other.first.expired(); });
    feeds.emplace_back(feed, [open = feed.get()] { open->close(); });
  }

  std::shared_ptr<ServerChannel> server;
  std::string job;
  std::string client_id = random_hex();
  std::shared_ptr<RowBuffers> buffers = std::make_shared<RowBuffers>();

  std::mutex mutex;
  std::string tables_partitioning_id;
  std::vector<std::pair<std::weak_ptr<void>, std::function<void()>>>
      feeds;                                                               // And how to close each.
  std::map<std::pair<int64_t, int64_t>, std::shared_ptr<Member>> members;  // By rank and size.
};

}  // namespace graphfeed::client
