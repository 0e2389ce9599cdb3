#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace graphfeed {

// The same as DistDGL's, so that its host files and firewall rules carry over.
inline constexpr uint16_t kDefaultPort = 30050;

struct Address {
  // Reads HOST:PORT, with an IPv6 host in brackets.
  static Address parse(std::string_view text);

  std::string to_string() const;
  bool is_loopback() const;
  bool operator==(const Address&) const = default;

  std::string host;
  uint16_t port = 0;
};

// Returns the address's port or, for port 0, a port that is free. Throws if it cannot be bound.
uint16_t find_free_port(const Address& address);

}  // namespace graphfeed
