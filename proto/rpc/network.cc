#include "graphfeed/proto/rpc/network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <array>
#include <memory>
#include <set>

#include "graphfeed/common/os/file.h"

namespace graphfeed {
namespace {

// Empty for anything but an IP address.
std::string numeric(const sockaddr* address) {
  if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) return "";
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
              text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

// Null if the host is unknown.
std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> look_up(const std::string& host,
                                                           const char* port, addrinfo hints) {
  addrinfo* found = nullptr;
  return {getaddrinfo(host.c_str(), port, &hints, &found) == 0 ? found : nullptr, freeaddrinfo};
}

std::set<std::string> resolve(const std::string& host, int flags = 0) {
  const auto found = look_up(host, nullptr, {.ai_flags = flags, .ai_socktype = SOCK_STREAM});
  std::set<std::string> addresses;
  for (const addrinfo* each = found.get(); each; each = each->ai_next)
    addresses.insert(numeric(each->ai_addr));
  return addresses;
}

}  // namespace

std::optional<std::string> interface_of(const std::string& host) {
  const std::set<std::string> addresses = resolve(host);
  ifaddrs* interface = nullptr;
  if (getifaddrs(&interface) != 0) return std::nullopt;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(interface, freeifaddrs);
  for (; interface; interface = interface->ifa_next) {
    if (addresses.contains(numeric(interface->ifa_addr))) return interface->ifa_name;
  }
  return std::nullopt;
}

std::optional<std::string> interface_toward(const Address& host) {
  const auto found =
      look_up(host.host, std::to_string(host.port).c_str(), {.ai_socktype = SOCK_DGRAM});
  if (!found) return std::nullopt;
  const UniqueFd probe(socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage own{};
  socklen_t size = sizeof(own);
  auto* address = reinterpret_cast<sockaddr*>(&own);
  if (!probe || connect(probe.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      getsockname(probe.get(), address, &size) != 0)
    return std::nullopt;
  return interface_of(numeric(address));
}

bool is_this_machine(const Address& host) {
  if (host.is_loopback() || interface_of(host.host)) return true;
  // Debian gives a machine's own name the address 127.0.1.1, which no interface lists.
  const std::set<std::string> addresses = resolve(host.host);
  return !addresses.empty() && Address{*addresses.begin()}.is_loopback();
}

Address listen_address(const Address& host) {
  const bool literal = !resolve(host.host, AI_NUMERICHOST).empty();
  return literal || host.is_loopback() ? host : Address{"0.0.0.0", host.port};
}

}  // namespace graphfeed
