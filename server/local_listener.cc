#include "graphfeed/server/local_listener.h"

#include <spdlog/spdlog.h>

#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// An error on one trainer's connection must not end the server. That connection is closed.
template <typename Action>
void logging_errors(Action action) {
  try {
    action();
  } catch (const std::exception& exception) {
    spdlog::debug("cannot answer a trainer on this host: {}", exception.what());
  }
}

}  // namespace

LocalListener::LocalListener(EventLoop& loop, Answer answer)
    : loop_(loop),
      answer_(std::move(answer)),
      name_("graphfeed-" + random_hex()),
      listener_(MessageSocket::listen(name_)),
      watch_(loop.watch(listener_.descriptor(), [this] { logging_errors([&] { accept(); }); })) {}

void LocalListener::accept() {
  std::optional<MessageSocket> socket = listener_.accept();
  if (!socket || !socket->peer_is_same_user()) return;
  const auto connection = connections_.insert(
      connections_.end(), {std::make_shared<MessageSocket>(std::move(*socket))});
  connection->watch = loop_.watch(connection->socket->descriptor(), [this, connection] {
    if (!connection->socket->wait_readable({})) return;
    bool goes_on = false;
    logging_errors([&] {
      const auto message = connection->socket->receive();
      if (!message) return;
      if (connection->conversation) {
        connection->conversation(*message);
      } else {
        connection->conversation = answer_(connection->socket, *message);
      }
      goes_on = connection->conversation != nullptr;
    });
    if (!goes_on) connections_.erase(connection);
  });
}

}  // namespace graphfeed
