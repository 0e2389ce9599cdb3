#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "graphfeed/common/os/message_socket.h"
#include "graphfeed/server/event_loop.h"

namespace graphfeed {

// Accepts Unix socket connections from processes of the same user. Used only on the event loop.
class LocalListener {
 public:
  // Handles a connection's later messages. It is kept until the other end closes the connection.
  using Conversation = std::function<void(const MessageSocket::Message&)>;
  // Handles a connection's first message. If it returns null, the connection is closed.
  using Answer = std::function<Conversation(const std::shared_ptr<const MessageSocket>&,
                                            const MessageSocket::Message&)>;

  LocalListener(EventLoop& loop, Answer answer);

  const std::string& name() const { return name_; }

 private:
  struct Connection {
    std::shared_ptr<const MessageSocket> socket;
    EventLoop::Watch watch;
    Conversation conversation;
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
