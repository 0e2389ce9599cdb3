#pragma once

#include <optional>
#include <string>
#include <thread>

#include "graphfeed/proto/rpc/address.h"

// How a private server's token reaches the other processes of its user, which know only its
// address: over a Unix socket named after that, each end of which checks the other's user.
namespace graphfeed::rpc {

inline constexpr const char* kPrivateHost = "127.0.0.1";

// Hands the token out for as long as it lives, from a thread of its own so that a busy server
// answers too. If the socket's name is taken, it goes on trying for it.
class TokenOffer {
 public:
  TokenOffer(const Address& address, std::string token);

 private:
  std::jthread thread_;
};

// Empty unless a private server of this user's is at the address, and answers within two seconds.
std::optional<std::string> ask_for_token(const Address& address);

}  // namespace graphfeed::rpc
