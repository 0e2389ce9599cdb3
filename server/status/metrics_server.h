#pragma once

#include <functional>
#include <memory>
#include <string>

#include "graphfeed/proto/rpc/address.h"

namespace graphfeed {

// Answers `GET /metrics` over HTTP, on a thread of its own, until destroyed.
class MetricsServer {
 public:
  // `page` runs on that thread, and may block.
  MetricsServer(const Address& address, std::function<std::string()> page);
  ~MetricsServer();

  // With the port that the kernel chose, if port 0 was asked for.
  const Address& address() const { return address_; }

 private:
  class Listener;

  Address address_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace graphfeed
