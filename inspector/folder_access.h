#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

std::vector<uint32_t> absent_partitions(const PartitionBook& book);
uint64_t held_nodes(const PartitionBook& book, uint32_t type);

// Opens `parts`, or by default the partitions on this host, and runs `action` on them. A mapped
// file that is truncated meanwhile gives an error rather than a signal. Error messages are escaped
// for a terminal.
void with_book(const std::string& folder, const std::optional<std::vector<uint32_t>>& parts,
               const std::function<void(const PartitionBook&)>& action);

// Verifies `parts`, or by default all partitions. Returns a line to print, or throws.
std::string verify_partitions(const std::string& folder,
                              const std::optional<std::vector<uint32_t>>& parts);

}  // namespace graphfeed
