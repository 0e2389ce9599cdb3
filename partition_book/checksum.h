#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace graphfeed {

// The 64-bit XXH3 checksum of all the bytes added.
class Checksum {
 public:
  Checksum();

  void add(std::span<const std::byte> bytes);
  std::string to_hex() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

std::string checksum_of(std::string_view bytes);

}  // namespace graphfeed
