#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/ids.h"

namespace graphfeed {

// Maps between the strings that one type's nodes were given as and their integer IDs. An ID is the
// string's position in storage.
class StringIds {
 public:
  // `offsets` has where each string starts in `strings`, and then the total.
  // `order` lists the IDs by their strings' byte order, or is empty if they are stored in it.
  StringIds(Mapping strings, Mapping offsets, Mapping order, std::string offsets_label,
            std::string order_label);

  uint64_t count() const { return offsets_.values<uint64_t>().size() - 1; }

  std::optional<UserId> encode(std::string_view string) const;
  // `id` must be below count().
  std::string_view decode(uint64_t id) const;
  // The ID of the string that comes at position `rank` in byte order.
  uint64_t id_at_rank(uint64_t rank) const;

 private:
  Mapping strings_;
  Mapping offsets_;
  Mapping order_;
  std::string offsets_label_;
  std::string order_label_;
};

}  // namespace graphfeed
