#pragma once

#include <map>
#include <mutex>
#include <string>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/server/local_listener.h"

namespace graphfeed {

// Shared memory that trainers on this host have lent to the server, so that rows need not go
// through a socket. tables.proto describes the protocol.
class LentMemory {
 public:
  explicit LentMemory(EventLoop& loop);

  const std::string& socket_name() const { return listener_.name(); }
  // Throws unless memory of that name has been lent, and has at least `bytes`. Thread-safe.
  Mapping find(const std::string& name, uint64_t bytes) const;

 private:
  std::shared_ptr<void> borrow(const MessageSocket& lender, const UniqueFd& file);

  mutable std::mutex mutex_;
  std::map<std::string, Mapping> loans_;
  LocalListener listener_;
};

}  // namespace graphfeed
