#include "graphfeed/partition_book/string_ids.h"

#include <algorithm>
#include <ranges>

#include "graphfeed/common/error.h"

namespace graphfeed {

StringIds::StringIds(Mapping strings, Mapping offsets, Mapping order, std::string offsets_label,
                     std::string order_label)
    : strings_(std::move(strings)),
      offsets_(std::move(offsets)),
      order_(std::move(order)),
      offsets_label_(std::move(offsets_label)),
      order_label_(std::move(order_label)) {}

uint64_t StringIds::id_at_rank(uint64_t rank) const {
  const uint64_t id = order_.size() == 0 ? rank : order_.values<uint64_t>()[rank];
  if (id >= count())
    fail(ErrorCode::kDamagedData, "{} is damaged: entry {} is out of range", order_label_, rank);
  return id;
}

std::optional<UserId> StringIds::encode(std::string_view string) const {
  if (count() == 0) return std::nullopt;
  const auto is_before = [&](uint64_t rank) { return decode(id_at_rank(rank)) < string; };
  const uint64_t id = id_at_rank(
      *std::ranges::partition_point(std::views::iota(uint64_t{0}, count() - 1), is_before));
  return decode(id) == string ? std::optional(static_cast<UserId>(id)) : std::nullopt;
}

std::string_view StringIds::decode(uint64_t id) const {
  const uint64_t start = offsets_.values<uint64_t>()[id];
  const uint64_t end = offsets_.values<uint64_t>()[id + 1];
  if (start > end || end > strings_.size()) {
    fail(ErrorCode::kDamagedData, "{} is damaged: entry {} is out of range", offsets_label_, id);
  }
  return {reinterpret_cast<const char*>(strings_.data()) + start, end - start};
}

}  // namespace graphfeed
