#pragma once

#include <map>
#include <mutex>

#include "graphfeed/common/text.h"
#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/row_buffers.h"
#include "graphfeed/trainer_client/server_channel.h"

namespace graphfeed::client {

class Member;

// What an open connection has, for this library's own use.
struct Connection::Session {
  // Says whose loader it is.
  void sign(v1::RegisterLoaderRequest& options) const {
    options.set_partitioning_id(server->description().partitioning_id());
    options.set_client_id(client_id);
    options.set_job(job);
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
  std::vector<std::pair<std::weak_ptr<void>, std::function<void()>>>
      feeds;                                                               // And how to close each.
  std::map<std::pair<int64_t, int64_t>, std::shared_ptr<Member>> members;  // By rank and size.
};

}  // namespace graphfeed::client
