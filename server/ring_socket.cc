#include "graphfeed/server/ring_socket.h"

#include <spdlog/spdlog.h>

#include <cstdlib>

namespace graphfeed {
namespace {

// One trainer's trouble must not end the server. The trainer sees its connection close.
template <typename Action>
void logging_errors(Action action) {
  try {
    action();
  } catch (const std::exception& exception) {
    spdlog::debug("cannot hand over a ring: {}", exception.what());
  }
}

}  // namespace

RingSocket::RingSocket(EventLoop& loop, const Loaders& loaders)
    : loop_(loop),
      loaders_(loaders),
      name_("graphfeed-" + random_hex()),
      listener_(MessageSocket::listen(name_)),
      watch_(loop.watch(listener_.descriptor(), [this] { logging_errors([&] { accept(); }); })) {}

void RingSocket::accept() {
  std::optional<MessageSocket> socket = listener_.accept();
  if (!socket || !socket->peer_is_same_user()) return;
  const auto connection = connections_.insert(connections_.end(), {std::move(*socket)});
  connection->watch = loop_.watch(connection->socket.descriptor(), [this, connection] {
    if (!connection->socket.wait_readable({})) return;
    logging_errors([&] { answer(connection->socket); });
    connections_.erase(connection);
  });
}

void RingSocket::answer(const MessageSocket& socket) const {
  const auto request = socket.receive();
  if (!request) return;
  const auto loader = loaders_.find(std::strtoull(request->bytes.c_str(), nullptr, 10));
  if (loader != loaders_.end()) socket.send("ring", loader->second->setup().ring_file);
}

}  // namespace graphfeed
