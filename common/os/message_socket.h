#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// One end of a Unix socket that carries whole messages, each with at most one descriptor.
class MessageSocket {
 public:
  struct Message {
    std::string bytes;
    UniqueFd descriptor;
  };

  MessageSocket() = default;
  explicit MessageSocket(UniqueFd socket) : socket_(std::move(socket)) {}

  static std::pair<MessageSocket, MessageSocket> make_pair();

  // Names are abstract: they are in no file system, and vanish with their listener.
  static MessageSocket listen(const std::string& name);
  // Empty if nobody on this host listens under the name.
  static std::optional<MessageSocket> connect(const std::string& name);
  // Empty if nobody is waiting.
  std::optional<MessageSocket> accept() const;

  bool peer_is_same_user() const;

  // Never blocks. Returns false if the peer is gone. `bytes` must not be empty or one
  // zero, and without a descriptor may be of any size.
  bool send(std::string_view bytes, const UniqueFd& descriptor = {}) const;
  // For news that is repeated: it is dropped if the peer has much left unread.
  void send_if_room(std::string_view bytes) const;
  // Blocks. Empty once the peer is gone.
  std::optional<Message> receive() const;
  // Whether receive() would return at once.
  bool wait_readable(std::chrono::milliseconds timeout) const;
  // Both ends then find their peer gone.
  void shut_down() const;

  const UniqueFd& descriptor() const { return socket_; }

 private:
  UniqueFd socket_;
};

}  // namespace graphfeed
