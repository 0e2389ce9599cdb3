#include "graphfeed/proto/rpc/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>

#include "graphfeed/common/error.h"
#include "graphfeed/common/number_from.h"
#include "graphfeed/common/os/file.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

Address Address::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view port = colon == text.npos ? "" : text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  const auto number = number_from<uint16_t>(port);
  const bool plain_host = std::ranges::all_of(host, [&](unsigned char c) {
    return std::isalnum(c) || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  });
  if (host.empty() || host.starts_with('-') || !plain_host || !number) {
    refuse("{} is not an address; write HOST:PORT, such as 127.0.0.1:30050", quote(text));
  }
  return {std::string(host), *number};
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

uint16_t find_free_port(const Address& address) {
  const std::string text = address.to_string();
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    fail(ErrorCode::kOperatingSystem, "cannot listen on {}: {}", text, gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> resolved(found, freeaddrinfo);
  const UniqueFd probe(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  // The port lies at the same place in both families' addresses.
  sockaddr_in6 bound{};
  socklen_t size = sizeof(bound);
  if (!probe || setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(probe.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      getsockname(probe.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    fail_errno("cannot listen on {}", text);
  }
  return ntohs(bound.sin6_port);
}

}  // namespace graphfeed
