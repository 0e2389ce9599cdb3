#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace graphfeed {

struct Address {
  // Reads HOST:PORT, with an IPv6 host in brackets.
  static Address parse(std::string_view text);

  std::string to_string() const;
  bool is_loopback() const;

  std::string host;
  uint16_t port = 0;
};

}  // namespace graphfeed
