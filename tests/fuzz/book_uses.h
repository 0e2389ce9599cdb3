#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "input.h"

namespace graphfeed::fuzz {

// Makes a read past the end of an array a report. It would otherwise find padding, or the rest
// of the page.
void guard_arrays(const PartitionBook& book);

// Whether `verify` would accept what the book holds, if the checksums had been made to match.
bool has_sound_arrays(const PartitionBook& book);

// Does one of the things that servers and samplers do with a book, which must hold every partition.
// The arguments are valid, so any Error is due to the folder.
void use_whole_book(const PartitionBook& book, Input& input);

// Searches the held partitions for edges, and chooses which nodes of the others to cache.
void use_partial_book(const PartitionBook& book, Input& input);

}  // namespace graphfeed::fuzz
