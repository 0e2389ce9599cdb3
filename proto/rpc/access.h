#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace graphfeed::rpc {

inline constexpr const char* kTokenVariable = "GRAPHFEED_TOKEN";
// Set by Graphfeed, for private servers whose token it has made up.
inline constexpr const char* kPrivateTokenVariable = "GRAPHFEED_TOKEN_IS_PRIVATE";
inline constexpr const char* kTlsCaVariable = "GRAPHFEED_TLS_CA";
inline constexpr const char* kTlsCertVariable = "GRAPHFEED_TLS_CERT";
inline constexpr const char* kTlsKeyVariable = "GRAPHFEED_TLS_KEY";

// How the two ends of a call trust each other. It comes from the environment, which unlike a
// command line is hidden from other users, and which samplers and trainers inherit.
struct Access {
  // Mutual TLS: each end shows its certificate, and checks the other's against the authority. PEM.
  struct Tls {
    std::string authority;
    std::string certificate;
    std::string key;
  };

  static Access from_environment();
  // Throws if the token cannot travel in a header.
  void set_token(std::string_view new_token);

  std::string token;  // Empty for none.
  std::optional<Tls> tls;
  // The token was made up for private servers, which hand it to their user's other processes.
  bool token_is_private = false;
  // Whether a client asks such a server for its token, and shows that in place of its own.
  bool may_ask_for_token = true;
  // Whose account a client's calls go on, unless the calling thread works for a job.
  std::string job;
};

}  // namespace graphfeed::rpc
