#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

std::vector<uint32_t> absent_partitions(const PartitionBook& book);
uint64_t held_nodes(const PartitionBook& book, uint32_t type);

// Opens `parts` for `action`, or else the partitions whose folders are on this host. A file that is
// lost meanwhile is an error and not a signal, and errors come out fit for a terminal.
void with_book(const std::string& folder, const std::optional<std::vector<uint32_t>>& parts,
               const std::function<void(const PartitionBook&)>& action);

// Verifies `parts`, or else all, and returns a line that says so.
std::string verify_partitions(const std::string& folder,
                              const std::optional<std::vector<uint32_t>>& parts);

}  // namespace graphfeed
