#include "graphfeed/partitioner/dgl/id_ranges.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/damage.h"

namespace graphfeed::dgl {

IdRanges::IdRanges(std::vector<std::string> names,
                   const std::vector<std::vector<Range>>& homogeneous, uint32_t parts)
    : names_(std::move(names)), per_type_starts_(names_.size(), {0}) {
  for (uint32_t part = 0; part < parts; ++part) {
    for (uint32_t type = 0; type < types(); ++type) {
      const Range range = homogeneous[type][part];
      // The start of an empty range does not matter.
      if (range.end < range.start || (range.size() > 0 && range.start != total())) {
        damaged("the range of {} in partition {} is [{}, {}], and those before it end at {}",
                quote(names_[type]), part, range.start, range.end, total());
      }
      starts_.push_back(total() + range.size());
      per_type_starts_[type].push_back(count(type) + range.size());
    }
  }
}

std::optional<uint32_t> IdRanges::find(const std::string& name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return std::nullopt;
  return found - names_.begin();
}

Range IdRanges::homogeneous(uint32_t part) const {
  return {homogeneous(part, 0).start, homogeneous(part, types() - 1).end};
}

Range IdRanges::homogeneous(uint32_t part, uint32_t type) const {
  const size_t position = size_t{part} * types() + type;
  return {starts_[position], starts_[position + 1]};
}

Range IdRanges::per_type(uint32_t part, uint32_t type) const {
  return {per_type_starts_[type][part], per_type_starts_[type][part + 1]};
}

IdRanges::TypedId IdRanges::to_per_type(uint64_t id) const {
  const size_t position = std::ranges::upper_bound(starts_, id) - starts_.begin() - 1;
  const auto type = static_cast<uint32_t>(position % types());
  return {type, per_type_starts_[type][position / types()] + id - starts_[position]};
}

}  // namespace graphfeed::dgl
