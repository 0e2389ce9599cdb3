#include "graphfeed/proto/rpc/access.h"

#include <algorithm>
#include <cstdlib>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/file.h"
#include "graphfeed/common/text.h"

namespace graphfeed::rpc {
namespace {

constexpr size_t kLongestToken = 1024;

std::string setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? value : "";
}

std::string read_pem(const char* variable, const char* label) {
  const std::string path = setting(variable);
  if (path.empty()) {
    refuse("{} is not set; TLS needs all of {}, {} and {}", variable, kTlsCaVariable,
           kTlsCertVariable, kTlsKeyVariable);
  }
  return within(variable, [&] {
    std::string text = read_file(path);
    if (text.find(std::string(label) + "-----") == text.npos)
      refuse("{} holds no {} in PEM", quote(path), label);
    return text;
  });
}

}  // namespace

Access Access::from_environment() {
  Access access;
  access.set_token(setting(kTokenVariable));
  access.token_is_private = !access.token.empty() && !setting(kPrivateTokenVariable).empty();
  if (!(setting(kTlsCaVariable) + setting(kTlsCertVariable) + setting(kTlsKeyVariable)).empty()) {
    access.tls = {read_pem(kTlsCaVariable, "CERTIFICATE"),
                  read_pem(kTlsCertVariable, "CERTIFICATE"),
                  read_pem(kTlsKeyVariable, "PRIVATE KEY")};
  }
  return access;
}

// A secret kept in a file often ends in a newline.
void Access::set_token(std::string_view new_token) {
  token = trim(new_token);
  if (token.size() > kLongestToken ||
      !std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; })) {
    refuse("the token must be printable ASCII, at most {} characters", kLongestToken);
  }
}

}  // namespace graphfeed::rpc
