#pragma once

#include <optional>
#include <span>
#include <string>

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/common/os/mapping.h"
#include "graphfeed/proto/tables.pb.h"

namespace graphfeed::tables {

// Allocates tables' arrays: in memory while they take at most half of the budget, and otherwise in
// unnamed files, which may be larger than memory and leave nothing behind. Memory comes first
// because the kernel keeps writing a changed file back to disk, though nothing reads it.
struct RowStorage {
  // The memory is zeroed.
  Mapping allocate(const v1::Table& table, uint64_t bytes) const;
  // Empty if memory has no room for it.
  std::optional<Mapping> copy(const v1::Table& table, std::span<const std::byte> bytes) const;

  std::string folder;
  MemoryBudget* budget = nullptr;  // If null, all arrays go into files.
};

}  // namespace graphfeed::tables
