#pragma once

#include <optional>
#include <string>
#include <thread>

#include "graphfeed/proto/rpc/address.h"

// Passes a private server's token to its user's other processes, which know only its address. They
// use a Unix socket named after the address, and each end checks the other's user ID.
namespace graphfeed::rpc {

inline constexpr const char* kPrivateHost = "127.0.0.1";

// Serves the token until destroyed. It has its own thread, so that a busy server answers too. If
// the socket's name is taken, it keeps retrying.
class TokenOffer {
 public:
  TokenOffer(const Address& address, std::string token);

 private:
  std::jthread thread_;
};

// Blocks. Empty unless a private server of this user is at the address and answers within 2 s.
std::optional<std::string> ask_for_token(const Address& address);

}  // namespace graphfeed::rpc
