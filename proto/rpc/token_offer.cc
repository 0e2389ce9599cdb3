#include "graphfeed/proto/rpc/token_offer.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/message_socket.h"

namespace graphfeed::rpc {
namespace {

constexpr std::chrono::seconds kTokenTimeout{2};
constexpr std::chrono::milliseconds kOfferPeriod{200};

std::string token_socket_name(const Address& address) {
  return "graphfeed-token-" + address.to_string();
}

std::optional<MessageSocket> listen_if_free(const std::string& name) {
  try {
    return MessageSocket::listen(name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Returns false on an error, such as running out of descriptors.
bool answer_next_visitor(const MessageSocket& listener, const std::string& token) {
  try {
    if (!listener.wait_readable(kOfferPeriod)) return true;
    const std::optional<MessageSocket> visitor = listener.accept();
    if (visitor && visitor->peer_is_same_user()) visitor->send(token);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

TokenOffer::TokenOffer(const Address& address, std::string token) {
  const std::string name = token_socket_name(address);
  thread_ = std::jthread([name, token = std::move(token),
                          listener = listen_if_free(name)](const std::stop_token& stop) mutable {
    while (!stop.stop_requested()) {
      if (listener && answer_next_visitor(*listener, token)) continue;
      std::this_thread::sleep_for(kOfferPeriod);
      if (!listener) listener = listen_if_free(name);
    }
  });
}

std::optional<std::string> ask_for_token(const Address& address) {
  if (address.host != kPrivateHost && address.host != "localhost") return std::nullopt;
  const auto server = MessageSocket::connect(token_socket_name({kPrivateHost, address.port}));
  if (!server || !server->peer_is_same_user()) return std::nullopt;
  // A signal cuts a wait short.
  const auto deadline = std::chrono::steady_clock::now() + kTokenTimeout;
  while (!server->wait_readable(kOfferPeriod)) {
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
  }
  const auto answer = server->receive();
  return answer ? std::optional(answer->bytes) : std::nullopt;
}

}  // namespace graphfeed::rpc
