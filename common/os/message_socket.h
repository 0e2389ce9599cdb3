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

  // The name is an abstract socket address: it is in no file system, and vanishes with the
  // listener.
  static MessageSocket listen(const std::string& name);
  // Empty if nobody on this host listens under the name.
  static std::optional<MessageSocket> connect(const std::string& name);
  // Never blocks. Empty if no connection is waiting.
  std::optional<MessageSocket> accept() const;

  bool peer_is_same_user() const;

  // Never blocks. Returns false if the other end is gone. `bytes` must not be empty or a single
  // zero byte. A message without a descriptor may have any size.
  bool send(std::string_view bytes, const UniqueFd& descriptor = {}) const;
  // For repeated notices: drops the message if the other end has many unread ones.
  void send_if_room(std::string_view bytes) const;
  // Blocks. Empty once the other end is gone.
  std::optional<Message> receive() const;
  // Waits up to `timeout`, and returns whether receive() would return at once.
  bool wait_readable(std::chrono::milliseconds timeout) const;
  // Disconnects, so that each end finds the other gone.
  void shut_down() const;

  const UniqueFd& descriptor() const { return socket_; }

 private:
  UniqueFd socket_;
};

}  // namespace graphfeed
