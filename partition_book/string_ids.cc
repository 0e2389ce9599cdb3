#include "graphfeed/partition_book/string_ids.h"

#include <algorithm>
#include <ranges>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

StringIds::StringIds(Mapping strings, Mapping offsets, std::string offsets_path)
    : strings_(std::move(strings)),
      offsets_(std::move(offsets)),
      offsets_path_(std::move(offsets_path)) {}

std::optional<UserId> StringIds::encode(std::string_view string) const {
  if (count() == 0) return std::nullopt;
  const uint64_t id =
      *std::ranges::partition_point(std::views::iota(uint64_t{0}, count() - 1),
                                    [&](uint64_t other) { return decode(other) < string; });
  return decode(id) == string ? std::optional(static_cast<UserId>(id)) : std::nullopt;
}

std::string_view StringIds::decode(uint64_t id) const {
  const uint64_t start = offsets_.values<uint64_t>()[id];
  const uint64_t end = offsets_.values<uint64_t>()[id + 1];
  if (start > end || end > strings_.size()) {
    fail(ErrorCode::kDamagedData, "{} is damaged: entry {} is out of range", quote(offsets_path_),
         id);
  }
  return {reinterpret_cast<const char*>(strings_.data()) + start, end - start};
}

}  // namespace graphfeed
