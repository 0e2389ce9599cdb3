#pragma once

#include "graphfeed/partition_book/partition_book.h"

// Checks of a folder's contents. Each reads only what `book` holds, and throws at the first fault,
// naming the file.
namespace graphfeed {

// Checks the checksums, the recorded sizes, and everything that the format requires of the arrays.
void verify_folder(const PartitionBook& book);

// Skips the pieces that `book` shares with `verified`.
void verify_checksums(const PartitionBook& book, const PartitionBook* verified = nullptr);
void verify_checksum(const PartitionBook& book, const std::string& array, size_t first_piece = 0);

void verify_nodes(const PartitionBook& book, uint32_t type);
// Verify the source type's nodes first, or their faults will be blamed on the edges.
void verify_edges(const PartitionBook& book, uint32_t relation);
void verify_edge_ids(const PartitionBook& book, uint32_t relation);
// Assumes that the type's in-edges are correct.
void verify_relation_lists(const PartitionBook& book, uint32_t type);
// After this, the partition's lists and neighbours can be followed without further checks.
void verify_adjacency(const PartitionBook& book, Adjacency adjacency, uint32_t part);

template <typename T>
void verify_below(const PartitionBook& book, const std::string& array, std::span<const T> values,
                  uint64_t bound);

// For two arrays that contradict each other, where either may be the one at fault.
[[noreturn]] void fail_disagreement(const PartitionBook& book, const std::string& array,
                                    const std::string& other, const std::string& complaint);

}  // namespace graphfeed
