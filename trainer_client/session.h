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
  std::shared_ptr<ServerChannel> server;
  std::string job;
  std::string client_id = random_hex();
  std::shared_ptr<RowBuffers> buffers = std::make_shared<RowBuffers>();

  std::mutex mutex;
  std::vector<std::weak_ptr<Feed>> feeds;
  std::map<std::pair<int64_t, int64_t>, std::shared_ptr<Member>> members;  // By rank and size.
};

}  // namespace graphfeed::client
