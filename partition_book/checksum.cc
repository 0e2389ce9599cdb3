#include "graphfeed/partition_book/checksum.h"

#include <xxhash.h>

#include <new>

#include "graphfeed/common/text.h"

namespace graphfeed {

Checksum::Checksum()
    : state_(XXH3_createState(), [](XXH3_state_s* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void Checksum::add(std::span<const std::byte> bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

std::string Checksum::to_hex() const { return hex(XXH3_64bits_digest(state_.get())); }

std::string checksum_of(std::string_view bytes) {
  Checksum checksum;
  checksum.add(std::as_bytes(std::span(bytes)));
  return checksum.to_hex();
}

}  // namespace graphfeed
