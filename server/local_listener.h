#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "graphfeed/common/os/message_socket.h"
#include "graphfeed/server/event_loop.h"

namespace graphfeed {

// Talks to processes of the same user on this host. Used only on the event loop.
class LocalListener {
 public:
  // Takes a connection's later messages, and is kept until the other end closes it.
  using Conversation = std::function<void(const MessageSocket::Message&)>;
  // Takes the first message. With null for a result, this end closes the connection.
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
