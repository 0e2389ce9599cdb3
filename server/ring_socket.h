#pragma once

#include <list>
#include <string>

#include "graphfeed/common/message_socket.h"
#include "graphfeed/server/sampler_pool.h"

namespace graphfeed {

// Hands a ring's descriptor to a process of the same user that sends its loader's handle.
// Each connection serves one request. Used only on the event loop.
class RingSocket {
 public:
  RingSocket(EventLoop& loop, const Loaders& loaders);

  const std::string& name() const { return name_; }

 private:
  struct Connection {
    MessageSocket socket;
    EventLoop::Watch watch;
  };

  void accept();
  void answer(const MessageSocket& socket) const;

  EventLoop& loop_;
  const Loaders& loaders_;
  std::string name_;
  MessageSocket listener_;
  EventLoop::Watch watch_;
  std::list<Connection> connections_;
};

}  // namespace graphfeed
