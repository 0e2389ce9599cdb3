#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace graphfeed::dgl {

struct Range {
  uint64_t size() const { return end - start; }
  bool holds(uint64_t id) const { return id >= start && id < end; }

  uint64_t start = 0;
  uint64_t end = 0;
};

// Converts between DGL's two numberings of nodes, or of edges. Files have homogeneous IDs, which
// are ordered by partition and then by type. Scripts see per-type IDs, which are ordered by
// partition.
class IdRanges {
 public:
  struct TypedId {
    uint32_t type;
    uint64_t id;
  };

  IdRanges() = default;
  // `homogeneous` has, for each type, a range for each partition. Throws on a gap or an overlap.
  IdRanges(std::vector<std::string> names, const std::vector<std::vector<Range>>& homogeneous,
           uint32_t parts);

  // As the JSON spells them, by type number.
  const std::vector<std::string>& names() const { return names_; }
  uint32_t types() const { return names_.size(); }
  std::optional<uint32_t> find(const std::string& name) const;

  uint64_t total() const { return starts_.back(); }
  uint64_t count(uint32_t type) const { return per_type_starts_[type].back(); }

  Range homogeneous(uint32_t part) const;
  Range homogeneous(uint32_t part, uint32_t type) const;
  Range per_type(uint32_t part, uint32_t type) const;

  // `id` is below the total.
  TypedId to_per_type(uint64_t id) const;

 private:
  std::vector<std::string> names_;
  std::vector<uint64_t> starts_{0};  // By partition and then type, and then the total.
  std::vector<std::vector<uint64_t>> per_type_starts_;
};

}  // namespace graphfeed::dgl
