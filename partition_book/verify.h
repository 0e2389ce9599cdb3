#pragma once

#include "graphfeed/partition_book/partition_book.h"

// Each of these reads only what `book` holds, and throws at the first fault, naming the file.
namespace graphfeed {

// Checksums, recorded sizes, and all that the format promises of the arrays' contents.
void verify_folder(const PartitionBook& book);

// It passes over the pieces that `verified` has too.
void verify_checksums(const PartitionBook& book, const PartitionBook* verified = nullptr);
void verify_checksum(const PartitionBook& book, const std::string& array, size_t first_piece = 0);

void verify_nodes(const PartitionBook& book, uint32_t type);
// The source type's nodes should be verified first, or their faults are laid on the edges.
void verify_edges(const PartitionBook& book, uint32_t relation);
void verify_edge_ids(const PartitionBook& book, uint32_t relation);
// It takes the type's in-edges to be right.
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
