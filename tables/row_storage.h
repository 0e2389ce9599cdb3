#pragma once

#include <optional>
#include <span>
#include <string>

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/common/os/mapping.h"
#include "graphfeed/proto/tables.pb.h"

namespace graphfeed::tables {

// Where a server keeps its tables' arrays: in memory while they take at most half of the budget,
// and otherwise in files that have no name, so that they may be larger than memory and leave
// nothing behind. The kernel would write such a file again and again, though nothing reads it.
struct RowStorage {
  // Zeroes.
  Mapping allocate(const v1::Table& table, uint64_t bytes) const;
  // Empty if memory has no room for it.
  std::optional<Mapping> copy(const v1::Table& table, std::span<const std::byte> bytes) const;

  std::string folder;
  MemoryBudget* budget = nullptr;  // Without one, all go into files.
};

}  // namespace graphfeed::tables
