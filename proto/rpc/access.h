#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace graphfeed::rpc {

inline constexpr const char* kTokenVariable = "GRAPHFEED_TOKEN";
// Set by Graphfeed when it has generated the token, for private servers.
inline constexpr const char* kPrivateTokenVariable = "GRAPHFEED_TOKEN_IS_PRIVATE";
inline constexpr const char* kTlsCaVariable = "GRAPHFEED_TLS_CA";
inline constexpr const char* kTlsCertVariable = "GRAPHFEED_TLS_CERT";
inline constexpr const char* kTlsKeyVariable = "GRAPHFEED_TLS_KEY";

// The credentials for both ends of a call. They come from the environment, which samplers and
// trainers inherit and which, unlike a command line, is hidden from other users.
struct Access {
  // Mutual TLS: each end shows its certificate, and checks the other's against the authority. PEM.
  struct Tls {
    std::string authority;
    std::string certificate;
    std::string key;
  };

  static Access from_environment();
  // Throws if the token is not valid in a header.
  void set_token(std::string_view new_token);

  std::string token;  // Empty for none.
  std::optional<Tls> tls;
  // Graphfeed generated the token for private servers, which give it to their user's other
  // processes.
  bool token_is_private = false;
  // Whether a client asks a private server for its token, and sends that instead of `token`.
  bool may_ask_for_token = true;
  // The job that a client's calls are charged to, unless the calling thread is working for a job.
  std::string job;
};

}  // namespace graphfeed::rpc
