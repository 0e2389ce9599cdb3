#include "graphfeed/proto/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

Address Address::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view port = colon == text.npos ? "" : text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  Address address{std::string(host)};
  const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
  const bool plain_host = std::ranges::all_of(host, [&](unsigned char c) {
    return std::isalnum(c) || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  });
  if (host.empty() || !plain_host || error != std::errc() || end != port.end()) {
    refuse("{} is not an address; write HOST:PORT, such as 127.0.0.1:7460", quote(text));
  }
  return address;
}

std::string Address::to_string() const {
  return (host.find(':') == host.npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

bool Address::is_loopback() const {
  in_addr v4{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  in6_addr v6{};
  if (inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return host == "localhost";
}

}  // namespace graphfeed
