#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/ids.h"

namespace graphfeed {

// Between the strings that one type's nodes were given as and their IDs. The strings are stored in
// byte order, and an ID is a position in that order.
class StringIds {
 public:
  // `offsets` has where each string starts in `strings`, and then the total.
  StringIds(Mapping strings, Mapping offsets, std::string offsets_path);

  uint64_t count() const { return offsets_.values<uint64_t>().size() - 1; }

  std::optional<UserId> encode(std::string_view string) const;
  // `id` must be below count().
  std::string_view decode(uint64_t id) const;

 private:
  Mapping strings_;
  Mapping offsets_;
  std::string offsets_path_;
};

}  // namespace graphfeed
