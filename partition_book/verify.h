#pragma once

#include "graphfeed/partition_book/partition_book.h"

// Each of these reads only what `book` holds, and throws at the first fault, naming the file.
namespace graphfeed {

// Checksums, recorded sizes, and all that the format promises of the arrays' contents.
void verify_folder(const PartitionBook& book);

void verify_checksums(const PartitionBook& book);

void verify_nodes(const PartitionBook& book, uint32_t type);
// The source type's nodes should be verified first, or their faults are laid on the edges.
void verify_edges(const PartitionBook& book, uint32_t relation);
// After this, the partition's offsets and sources can be followed without further checks.
void verify_adjacency(const PartitionBook& book, uint32_t relation, uint32_t part);

// For two files that contradict each other, where either may be the one at fault.
[[noreturn]] void fail_disagreement(const PartitionBook& book, const std::string& file,
                                    const std::string& other, const std::string& complaint);

}  // namespace graphfeed
