#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "graphfeed/common/os/message_socket.h"
#include "graphfeed/server/event_loop.h"

namespace graphfeed {

// Passes descriptors to and from processes of the same user on this host. Each connection brings
// one request. Used only on the event loop.
class LocalListener {
 public:
  // What it returns is kept until the other end closes the connection. With null, this end does.
  using Answer =
      std::function<std::shared_ptr<void>(const MessageSocket&, const MessageSocket::Message&)>;

  LocalListener(EventLoop& loop, Answer answer);

  const std::string& name() const { return name_; }

 private:
  struct Connection {
    MessageSocket socket;
    EventLoop::Watch watch;
    std::shared_ptr<void> kept;
  };

  void accept();

  EventLoop& loop_;
  Answer answer_;
  std::string name_;
  MessageSocket listener_;
  EventLoop::Watch watch_;
  std::list<Connection> connections_;
};

}  // namespace graphfeed
