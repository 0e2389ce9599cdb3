#pragma once

#include <map>
#include <mutex>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/row_buffers.h"
#include "graphfeed/trainer_client/version_pin.h"

namespace graphfeed::client {

class Member;

// One version of the graph, as the server describes it. It cannot be pruned until close().
struct Connection::Version {
  explicit Version(std::shared_ptr<VersionPin> own_pin)
      : description(own_pin->description()),
        schema(from_message(description.schema())),
        pin(std::move(own_pin)) {}

  const std::string& id() const { return description.partitioning_id(); }
  void close() { pin.take(); }

  const v1::DescribeReply description;
  const Schema schema;
  ProcessBound<VersionPin> pin;
};

struct Connection::Link {
  Link(std::shared_ptr<Session> own_session, std::string own_address)
      : session(std::move(own_session)), address(std::move(own_address)) {}

  ProcessBound<Session> session;
  const std::string address;
  std::mutex mutex;
  std::shared_ptr<const Version> refreshed;
};

// The state of an open connection, shared by all its versions. Internal to this library.
struct Connection::Session {
  // Marks a loader's options with the version, the client and the job that it belongs to.
  void sign(v1::RegisterLoaderRequest& options, const Version& version) const {
    options.set_partitioning_id(version.id());
    options.set_client_id(client_id);
    options.set_job(job);
  }

  // The ID of the version that tables use, which is that of the latest refresh.
  std::string tables_version() {
    const std::lock_guard lock(mutex);
    return tables_partitioning_id;
  }

  // Arranges for `feed` to be closed when the connection is.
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
  // Everything to close with the connection, and the function that closes each.
  std::vector<std::pair<std::weak_ptr<void>, std::function<void()>>> feeds;
  // By rank and world size.
  std::map<std::pair<int64_t, int64_t>, std::shared_ptr<Member>> members;
};

}  // namespace graphfeed::client
